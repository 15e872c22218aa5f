#include "tilegate/store/conformance.hpp"

#include "store/temporary_file_store.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::conformance {
namespace {

std::shared_ptr<CounterStore> make_memory_store(const Settings& settings) {
  MemoryStoreOptions options;
  options.anonymous_capacity = settings.anonymous_capacity;
  return std::make_shared<MemoryStore>(options);
}

std::shared_ptr<CounterStore> make_file_store(const Settings& settings) {
  return test::temporary_file_store(5000, settings.anonymous_capacity);
}

INSTANTIATE_TEST_SUITE_P(Local, CounterStoreTest,
                         testing::Values(Subject{"Memory", make_memory_store, true, true},
                                         Subject{"File", make_file_store, true, true}));

}  // namespace
}  // namespace tilegate::conformance
