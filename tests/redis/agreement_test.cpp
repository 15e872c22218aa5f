// Random histories, out to the largest amounts and rates, get the same answers from every store.

#include <cmath>
#include <future>
#include <map>
#include <random>
#include <set>

#include "redis/helpers.hpp"

namespace tilegate::redis {
namespace {

/// Makes a history from a seed.
///
/// A store may forget an idle counter when it adds another, which shows if the limits then change
/// or time goes back. So a steady history has neither, and an unsteady one adds no counter after
/// its first charges. A usual history has the shape and the pace for which stores have a fast path.
class History {
 public:
  explicit History(std::uint64_t seed)
      : random_(seed), steady_(seed % 2 == 0), usual_(seed % 3 == 0) {
    for (const Owner& owner : {Owner::consumer("a"), Owner::consumer("b"), anonymous(1, {}).owner,
                               Owner::channel("wms")}) {
      parties_.push_back({owner, {}});
      shape(parties_.back().allowance);
    }
  }

  /// Charges that create every counter and meter.
  std::vector<Charge> openings() {
    std::vector<Charge> charges;
    for (std::size_t caller = 0; caller < kCallers; ++caller) {
      for (const char* domain : kDomains) {
        charges.push_back(make_charge(now(), parties_[caller], 0, domain, parties_.back()));
        charges.back().price.quota = 1;
        charges.back().intent = Intent::record;
        charges.push_back(make_charge(now(), parties_[caller], 0, domain, parties_.back()));
      }
    }
    return charges;
  }

  Charge next_charge() {
    move_time();
    if (!steady_ && one_in(8)) edit(parties_[below(parties_.size())].allowance);
    const Party& caller = parties_[below(kCallers)];
    const std::optional<Party> shared = one_in(3) ? std::optional(parties_.back()) : std::nullopt;
    Charge charge = make_charge(now(), caller, 0, kDomains[below(kDomains.size())], shared);
    charge.price = price_for(shared && one_in(2) ? shared->allowance : caller.allowance);
    charge.intent = one_in(4) ? static_cast<Intent>(below(4)) : Intent::spend;
    if (one_in(3)) charge.max_wait = up_to(kHour);
    if (!steady_ && charge.meter) charge.meter = Month::of(2026, 6);
    return charge;
  }

  Refund refund_of(const Charge& charge) {
    const auto part = [&](Units whole) { return one_in(2) ? whole : up_to(whole + 1) - 1; };
    return {now(), part(charge.price.bucket), part(charge.price.quota), part(charge.price.quota),
            one_in(2)};
  }

  bool one_in(std::size_t count) { return below(count) == 0; }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  static constexpr std::size_t kCallers = 3;
  static constexpr std::array<const char*, 2> kDomains = {"maps", "imagery"};

  Instant now() const { return {time_, time_}; }

  /// From 1 to `most`, with every magnitude and both ends likely.
  std::int64_t up_to(std::int64_t most) {
    if (one_in(10)) return std::max<std::int64_t>(most - static_cast<int>(below(2)), 1);
    const auto bits = static_cast<std::size_t>(std::log2(static_cast<double>(most))) + 2;
    return 1 + static_cast<std::int64_t>(random_() % (std::uint64_t{1} << below(bits))) % most;
  }

  void shape(Allowance& allowance) {
    if (usual_ || !one_in(5)) allowance.bucket.emplace();
    std::set<std::pair<std::size_t, std::size_t>> kinds;
    for (std::size_t i = usual_ ? 1 : below(4); i > 0; --i) kinds.emplace(below(7), below(2));
    for (const auto& [unit, scope] : kinds) {
      allowance.quotas.push_back(
          {0, static_cast<PeriodUnit>(unit), static_cast<QuotaScope>(scope)});
    }
    edit(allowance);
  }

  void edit(Allowance& allowance) {
    if (allowance.bucket) {
      const Micros period = one_in(2) ? kDay : up_to(Rate::kMaxPeriod);
      const Rate rate(up_to(std::min(usual_ ? 1'000'000'000 : kMaxUnits, period * 1000)), period);
      allowance.bucket =
          Bucket{rate, up_to(usual_ ? 1000 : kMaxUnits), one_in(2) ? up_to(kMaxUnits) : 0};
    }
    for (Quota& quota : allowance.quotas) {
      quota.limit = up_to(kMaxUnits);
      quota.on_exceed = one_in(4) ? OnExceed::allow : OnExceed::refuse;
    }
  }

  Price price_for(const Allowance& allowance) {
    Units lowest = kMaxUnits;
    for (const Quota& quota : allowance.quotas) {
      if (quota.on_exceed == OnExceed::refuse) lowest = std::min(lowest, quota.limit);
    }
    const auto near = [&](Units most) { return std::min(up_to(most + 2) - 1, kMaxUnits); };
    if (!allowance.bucket) return {0, near(lowest)};
    return {near(one_in(4) ? ceiling(*allowance.bucket) : allowance.bucket->burst), near(lowest)};
  }

  void move_time() {
    if (one_in(3)) return;
    if (usual_ && !one_in(8)) {
      time_ += up_to(kHour);
    } else if (!steady_ && one_in(6)) {
      time_ = std::max(time_ - up_to(400 * kDay), utc(2020, 1, 1));
    } else {
      time_ = std::min(time_ + up_to(one_in(50) ? 3000 * kDay : 40 * kDay), utc(2090, 1, 1));
    }
  }

  std::mt19937_64 random_;
  bool steady_;
  bool usual_;
  Micros time_ = utc(2026, 6, 15);
  std::vector<Party> parties_;
};

std::string describe(const Charge& charge, const Receipt& receipt) {
  std::string text =
      fmt::format("status {} after {}", static_cast<int>(receipt.status), receipt.wait);
  for (std::size_t i = 0; i < receipt.states.size(); ++i) {
    const auto& [bucket, quotas] = receipt.states[i];
    if (charge.claims[i].allowance().bucket) {
      text +=
          fmt::format("; bucket {} and {} at {}", bucket.tokens, bucket.fraction, bucket.updated);
    }
    for (const QuotaState& quota : quotas) {
      text += fmt::format("; used {} until {}", quota.used, quota.period_end);
    }
  }
  return text;
}

std::map<std::string, Units> bills(CounterStore& store, Month month) {
  std::map<std::string, Units> totals;
  const std::vector<Usage> usage = store.admin()->usage(month).value();
  for (const Usage& row : usage) {
    if (row.used > 0) totals[row.consumer + " in " + row.domain] = row.used;
  }
  return totals;
}

using StoreForSeed = std::function<std::shared_ptr<CounterStore>(std::uint64_t)>;

void expect_agreement_with_memory(std::uint64_t histories, const StoreForSeed& make_store) {
  std::map<ChargeStatus, int> outcomes;
  int reservations = 0;
  for (std::uint64_t seed = 1; seed <= histories; ++seed) {
    const auto memory = must_open("memory:?capacity=2000&anonymous_capacity=200");
    const auto other = make_store(seed);
    History history(seed);
    std::vector<Charge> openings = history.openings();
    std::vector<std::tuple<Charge, Receipt, Receipt>> refundable;
    std::optional<Month> month;

    for (std::size_t step = 0; step < 150; ++step) {
      const Charge charge = step < openings.size() ? openings[step] : history.next_charge();
      const Receipt expected = memory->charge(charge);
      const Receipt got = other->charge(charge);
      ASSERT_EQ(describe(charge, got), describe(charge, expected))
          << "seed " << seed << ", step " << step;
      // What was stored shows only in the next answer, which a later time could refill or reset.
      Charge look = charge;
      look.intent = Intent::read;
      ASSERT_EQ(describe(look, other->charge(look)), describe(look, memory->charge(look)))
          << "seed " << seed << ", after step " << step;
      ++outcomes[got.status];
      reservations += got.wait > 0 ? 1 : 0;
      if (charge.meter) month = charge.meter;
      if (got.status == ChargeStatus::charged && charge.intent == Intent::spend) {
        refundable.emplace_back(charge, expected, got);
      }
      if (step >= openings.size() && history.one_in(6)) {
        const auto& [old, of_memory, of_other] = refundable[history.below(refundable.size())];
        const Refund refund = history.refund_of(old);
        memory->refund(old, of_memory, refund);
        other->refund(old, of_other, refund);
      }
    }
    try_charge(*other, acme(0));  // It waits behind the last refund.
    ASSERT_EQ(bills(*other, *month), bills(*memory, *month)) << "seed " << seed;
  }
  EXPECT_GT(reservations, 20);
  EXPECT_GT(outcomes[ChargeStatus::charged], outcomes[ChargeStatus::refused] / 10);
  EXPECT_GT(outcomes[ChargeStatus::refused], outcomes[ChargeStatus::charged] / 10);
}

TEST(StoreAgreement, LuaAnswersAsMemoryDoes) {
  const RedisServer server;
  expect_agreement_with_memory(90, [&](std::uint64_t seed) {
    return open_bare_redis(fmt::format("{}&clock=caller&prefix={}:", server.url(), seed));
  });
}

/// Charges of two tiers at several prices, among others that take the general path or have two
/// keys. Each consumer has a channel of its own, since only an owner's charges keep their order.
std::vector<Charge> mixed_crowd() {
  std::mt19937_64 random(1);
  std::vector<Charge> charges;
  for (int i = 0; i < 2000; ++i) {
    const auto number = static_cast<int>(random() % 40);
    const std::string name = std::to_string(number);
    const Allowance tier = {Bucket{Rate::per_second(10), 100 + number % 2 * 900}, {{150}}};
    const Party caller = random() % 10 == 0 ? anonymous(number, tier) : consumer(name, tier);
    std::optional<Party> shared;
    if (random() % 10 == 0 && caller.owner.kind == OwnerKind::consumer) {
      shared = channel(name, quota_of(20));
    }
    const auto cost = static_cast<Units>(1 + random() % 12);
    Charge& charge = charges.emplace_back(
        make_charge(mid_june(), caller, cost, random() % 4 == 0 ? "imagery" : "maps", shared));
    if (random() % 10 == 0) charge.price.quota = 1;
  }
  return charges;
}

TEST(StoreAgreement, MergedCallsAnswerAsMemoryDoes) {
  const RedisServer server;
  const std::vector<Charge> charges = mixed_crowd();
  std::vector<std::promise<Receipt>> receipts(charges.size());
  const auto redis = open_bare_redis(server.url() + "&clock=caller");
  // From a callback, so that all are waiting when the store next sends.
  redis->charge_async(make_charge(mid_june(), acme(), 0), [&](const Receipt& /*unused*/) {
    for (std::size_t i = 0; i < charges.size(); ++i) {
      redis->charge_async(charges[i], [&, i](const Receipt& got) { receipts[i].set_value(got); });
    }
  });

  const auto memory = must_open("memory:");
  for (std::size_t i = 0; i < charges.size(); ++i) {
    ASSERT_EQ(describe(charges[i], receipts[i].get_future().get()),
              describe(charges[i], memory->charge(charges[i])))
        << "charge " << i;
  }
  EXPECT_EQ(bills(*redis, Month::of(2026, 6)), bills(*memory, Month::of(2026, 6)));
  EXPECT_LT(server.statistic("cmdstat_evalsha:calls="), 100);
}

TEST(StoreAgreement, FileAnswersAsMemoryDoes) {
  const TempDir folder;
  expect_agreement_with_memory(90, [&](std::uint64_t seed) {
    return must_open(fmt::format("file:{}?capacity=2000&anonymous_capacity=200&deadline=30s",
                                 folder.path(std::to_string(seed))));
  });
}

}  // namespace
}  // namespace tilegate::redis
