#include "support/recorded_cases.hpp"

#include "store/temporary_file_store.hpp"

namespace tilegate::testing_support {
namespace {

std::shared_ptr<CounterStore> small_file_store() { return test::temporary_file_store(100, 1); }

TEST(FileStore, PassesTheTierAndReloadCases) {
  run_recorded_cases("tiers.jsonl", small_file_store);
  run_recorded_cases("reloads.jsonl", small_file_store);
}

}  // namespace
}  // namespace tilegate::testing_support
