#include "tilegate/store/conformance.hpp"

#include "store/file/file_store.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::conformance {
namespace {

std::shared_ptr<CounterStore> make_memory_store(const Settings& settings) {
  MemoryStoreOptions options;
  options.anonymous_capacity = settings.anonymous_capacity;
  return std::make_shared<MemoryStore>(options);
}

std::shared_ptr<CounterStore> make_file_store(const Settings& settings) {
  const test::TempDir folder;  // The store keeps its file open when the name is gone.
  return detail::open_file_store(folder.path("counters"), {5000, settings.anonymous_capacity})
      .value();
}

INSTANTIATE_TEST_SUITE_P(Local, CounterStoreTest,
                         testing::Values(Subject{"Memory", make_memory_store},
                                         Subject{"File", make_file_store}));

}  // namespace
}  // namespace tilegate::conformance
