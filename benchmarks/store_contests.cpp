#include "flat_floor.hpp"
#include "folly_peers.hpp"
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
  const auto beside_folly = [&](const char* label, std::size_t keys, bool tuned, double target) {
    all.push_back(
        measurement_of({fmt::format("MemoryStore, {} / {}folly", label, tuned ? "tuned " : ""),
                        Goal::at_least, target, store_with(keys, false), folly_with(keys, tuned)}));
  };
  beside_folly("1 key", 1, false, 1);
  beside_folly("10k keys", 10'000, false, 2.5);
  beside_folly("1M keys", 1'000'000, false, 3.5);
  beside_folly("10k keys", 10'000, true, 1.3);
  beside_folly("1M keys", 1'000'000, true, 2);
  all.push_back(measurement_of({"flat floor, 1M keys / folly", Goal::at_least, std::nullopt,
                                floor_of<Table::flat>(1'000'000), folly_with(1'000'000, false)}));
  all.push_back(
      measurement_of({"indexed floor, 1M keys / tuned folly", Goal::at_least, std::nullopt,
                      floor_of<Table::indexed>(1'000'000), folly_with(1'000'000, true)}));
  all.push_back(
      measurement_of({"shared floor, 1M keys / indexed floor", Goal::at_most, std::nullopt,
                      floor_of<Table::shared>(1'000'000), floor_of<Table::indexed>(1'000'000)}));
  for (const auto& [label, keys] : {std::pair{"10k", 10'000U}, std::pair{"1M", 1'000'000U}}) {
    all.push_back(
        measurement_of({fmt::format("flat floor, {} keys / tuned folly", label), Goal::at_least,
                        std::nullopt, floor_of<Table::flat>(keys), folly_with(keys, true)}));
    all.push_back(
        measurement_of({fmt::format("file store, {} keys / MemoryStore", label), Goal::at_most, 1.5,
                        store_with(keys, true), store_with(keys, false)}));
  }
}

}  // namespace tilegate::bench
