#include "plain_limiter.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/store/open_store.hpp"
#include "workload.hpp"

namespace tilegate::bench {
namespace {

/// A bucket and a quota by name. Like its peers, it hashes the name and reads the clock.
class StoreClient {
 public:
  explicit StoreClient(bool in_file)
      : store_(open_store(in_file ? "file:" + folder_.path("counters") + "?capacity=2000000"
                                  : "memory:")
                   .value()) {}

  bool admit(std::string_view name) const {
    Charge charge;
    Claim& claim = charge.claims.emplace_back();
    claim.owner.key = Key::of(KeyKind::consumer, name);
    store_->anticipate(claim.owner.kind, claim.owner.key, charge.domain_key);
    claim.counters = &counters_;
    charge.now = clock_.now();
    charge.price = {4, 4};
    claim.period_ends.push_back(calendar_.period(PeriodUnit::month, charge.now.unix_seconds()).end);
    return store_->charge(charge).status == ChargeStatus::charged;
  }

 private:
  test::TempDir folder_;
  std::shared_ptr<CounterStore> store_;
  Counters counters_ = {"default", Key::of(KeyKind::counters, "default"), roomy_allowance()};
  SystemClock clock_;
  Calendar calendar_;
};

Contestant store_with(std::size_t keys, bool in_file) {
  return [=] {
    const auto client = std::make_shared<StoreClient>(in_file);
    return over_names(keys, [client](std::string_view name) { return client->admit(name); });
  };
}

}  // namespace

void add_store_contests(Measurements& all) {
  for (const auto& [label, keys] : {std::pair{"10k", 10'000U}, std::pair{"1M", 1'000'000U}}) {
    all.push_back(
        measurement_of({fmt::format("file store, {} keys / MemoryStore", label), Goal::at_most, 1.5,
                        store_with(keys, true), store_with(keys, false)}));
  }
}

}  // namespace tilegate::bench
