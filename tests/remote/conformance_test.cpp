#include "tilegate/store/conformance.hpp"

#include <mutex>

#include "remote/fixture.hpp"

namespace tilegate::conformance {
namespace {

/// Fail modes and the refusal cache.
std::shared_ptr<CounterStore> make_decorated_store(const Settings& settings) {
  MemoryStoreOptions options;
  options.anonymous_capacity = settings.anonymous_capacity;
  return remote::decorated(
      std::make_shared<remote::FaultyStore>(std::make_shared<MemoryStore>(options)), "");
}

/// Leases as well, which depart from the suite in two ways. The meter hears of a request only when
/// its lease is settled, so this reopens the store before a meter is read. And a request may be
/// told to wait while a block is on its way, so this takes one at a time; leases_test.cpp has
/// races.
class SettlingStore final : public CounterStore {
 public:
  explicit SettlingStore(const Settings& settings)
      : network_(std::make_shared<remote::FaultyStore>(testing_support::open_bare_redis(fmt::format(
            "{}&clock=caller&anonymous_capacity={}", redis_.url(), settings.anonymous_capacity)))) {
    reopen();
  }

  Receipt charge(const Charge& charge) noexcept override {
    const std::lock_guard lock(mutex_);
    return leasing_->charge(charge);
  }
  std::size_t max_claims() const noexcept override { return kMaxClaims; }
  void charge_async(const Charge& charge, Callback done) noexcept override {
    leasing_->charge_async(charge, std::move(done));
  }
  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    leasing_->refund(charge, receipt, back);
  }
  StoreAdmin* admin() noexcept override {
    reopen();
    return leasing_->admin();
  }

 private:
  void reopen() { leasing_ = remote::decorated(network_, "lease=1000&upkeep=host"); }

  const testing_support::RedisServer redis_;
  const std::shared_ptr<remote::FaultyStore> network_;
  std::mutex mutex_;
  std::shared_ptr<CounterStore> leasing_;
};

std::shared_ptr<CounterStore> make_leasing_store(const Settings& settings) {
  return std::make_shared<SettlingStore>(settings);
}

INSTANTIATE_TEST_SUITE_P(Decorated, CounterStoreTest,
                         testing::Values(Subject{"Memory", make_decorated_store, true, true},
                                         Subject{"Leases", make_leasing_store, true, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilegate::conformance
