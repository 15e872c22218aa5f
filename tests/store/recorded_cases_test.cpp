#include "support/recorded_cases.hpp"

#include "store/file/file_store.hpp"
#include "support/temp_dir.hpp"

namespace tilegate::testing_support {
namespace {

std::shared_ptr<CounterStore> small_file_store() {
  const test::TempDir folder;
  return detail::open_file_store(folder.path("counters"), {100, 1}).value();
}

TEST(FileStore, PassesTheTierAndReloadCases) {
  run_recorded_cases("tiers.jsonl", small_file_store);
  run_recorded_cases("reloads.jsonl", small_file_store);
}

}  // namespace
}  // namespace tilegate::testing_support
