#include "tilegate/store/conformance.hpp"

#include "tilegate/store/memory_store.hpp"

namespace tilegate::conformance {
namespace {

std::shared_ptr<CounterStore> make_memory_store(const Settings& settings) {
  MemoryStoreOptions options;
  options.anonymous_capacity = settings.anonymous_capacity;
  return std::make_shared<MemoryStore>(options);
}

INSTANTIATE_TEST_SUITE_P(Local, CounterStoreTest,
                         testing::Values(Subject{"Memory", make_memory_store}));

}  // namespace
}  // namespace tilegate::conformance
