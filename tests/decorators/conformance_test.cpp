#include "tilegate/store/conformance.hpp"

#include "decorators/fixture.hpp"

namespace tilegate::conformance {
namespace {

/// Fail modes and the refusal cache. Leases cannot pass: the suite reads a meter straight after a
/// charge, and a lease reports to it later. leases_test.cpp asks the same once they are idle.
std::shared_ptr<CounterStore> make_decorated_store(const Settings& settings) {
  MemoryStoreOptions options;
  options.anonymous_capacity = settings.anonymous_capacity;
  return decorators::decorated(
      std::make_shared<decorators::FaultyStore>(std::make_shared<MemoryStore>(options)), "");
}

INSTANTIATE_TEST_SUITE_P(Decorated, CounterStoreTest,
                         testing::Values(Subject{"Memory", make_decorated_store}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilegate::conformance
