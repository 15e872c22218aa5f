#include "store/remote/leases.hpp"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "store/remote/charges.hpp"
#include "store/remote/decorator.hpp"
#include "store/remote/in_flight_calls.hpp"
#include "store/remote/lease.hpp"
#include "store/remote/sharded_map.hpp"

namespace tilegate::remote {
namespace {

class Leases final : public Decorator, public std::enable_shared_from_this<Leases> {
 public:
  Leases(CounterStore& inner, detail::LeasingStore& leasing, Units most, UpkeepBy driver)
      : inner_(inner),
        leasing_(leasing),
        most_(most),
        upkeep_(driver, [this](Instant now) { return renew_leases(now); }) {}

  bool answer(const Charge& charge, Receipt& receipt) override {
    if (!leasable(charge)) return false;
    KeyedOrders orders;
    const bool paid = pay(charge, receipt, orders);
    // Before the request itself goes to the store, which then sees what was given back.
    for (const KeyedOrder& keyed : orders) send(keyed, charge.now);
    if (paid) paid_.fetch_add(1, std::memory_order_relaxed);
    return paid;
  }

  void amend(const Charge& charge, Receipt& receipt) override {
    if (!decided(receipt) || receipt.degraded) return;
    if (charge.intent == Intent::read) return show_own_share(charge, receipt);
    if (!leasable(charge)) return;
    for (std::size_t i = 0; i < receipt.states.size(); ++i) observe(charge, i, receipt);
  }

  bool refund(const Charge& charge, const Receipt& receipt, const Refund& back) override {
    if (receipt.degraded || receipt.token != kPaidFromLeases) return false;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      if (with_lease(charge, i, [&](Lease& lease) { lease.refund({back.bucket, back.quota}); })) {
        continue;
      }
      // The lease has been settled, so the store has counted the request like any other.
      Receipt counted(ChargeStatus::charged);
      counted.states.push_back(receipt.states[i]);
      inner_.refund(single_claim_charge(charge, i), counted, back);
    }
    return true;
  }

  void upkeep(Instant now) override { upkeep_.run(now); }

  void report(StoreActivity& activity) override {
    for_each_lease([&](Key, const Lease& lease) {
      activity.leases += lease.granted() ? 1U : 0U;
      if (!lease.terms().meter) return;
      activity.leased_units += static_cast<std::uint64_t>(lease.held());
      activity.pending_units += static_cast<std::uint64_t>(lease.unconfirmed());
    });
    activity.pending_units += billing_;
    activity.leased_charges += paid_;
    activity.lease_exchanges += exchanges_;
    activity.unknown_charges += unknown_orders_;
    activity.unknown_units += unknown_units_;
  }

  void flush() override {
    upkeep_.run_instead([this](Instant now) {
      const detail::Deadline deadline = flush_deadline();
      calls_.wait(deadline);
      send_orders(now, &Lease::last_order);
      calls_.wait(deadline);
      bill_unreported(now);
      calls_.wait(deadline);
    });
  }

  void close() noexcept override {
    completes([&] { flush(); });
    upkeep_.stop();
  }

 private:
  using Map = ShardedMap<Lease>;

  /// An order, to be sent once no lock is held. Its lease stays until it is answered.
  struct KeyedOrder {
    Key key;
    Lease* lease;
    Lease::Order order;
  };
  using KeyedOrders = absl::InlinedVector<KeyedOrder, kMaxClaims>;

  static constexpr std::size_t kLeasesInShard = 64;
  static constexpr std::uint64_t kPaidFromLeases = 1;

  /// Anonymous callers and visitors are many, small and may be evicted, so a lease would not help
  /// them.
  static bool leasable(const Charge& charge) {
    return (charge.intent == Intent::spend || charge.intent == Intent::shadow) &&
           !charge.claims.empty() && charge.claims[0].owner.kind == OwnerKind::consumer &&
           !has_anonymous_claim(charge);
  }

  /// Uses the lease of one claim of a charge, and returns whether there is one.
  template <typename Use>
  bool with_lease(const Charge& charge, std::size_t claim, Use use) {
    const Key key = terms_of(charge, claim);
    Map::Shard& shard = leases_.shard_of(key);
    const detail::MutexLock lock(shard.mutex);
    Lease* lease = shard.find(key);
    if (lease == nullptr || !lease->is_for(charge.claims[claim].owner)) return false;
    use(*lease);
    return true;
  }

  template <typename Use>
  void for_each_lease(Use use) {
    for (Map::Shard& shard : leases_) {
      const detail::MutexLock lock(shard.mutex);
      for (auto& [key, lease] : shard.values) use(key, lease);
    }
  }

  /// Pays from the lease of every claim, or from none.
  bool pay(const Charge& charge, Receipt& receipt, KeyedOrders& orders) {
    const std::size_t claims = charge.claims.size();
    const Micros now = charge.now.monotonic;
    std::array<Key, kMaxClaims> keys;
    absl::InlinedVector<Map::Shard*, kMaxClaims> shards;
    for (std::size_t i = 0; i < claims; ++i) {
      keys[i] = terms_of(charge, i);
      shards.push_back(&leases_.shard_of(keys[i]));
    }
    std::sort(shards.begin(), shards.end());
    std::array<std::optional<detail::MutexLock>, kMaxClaims> locks;
    for (std::size_t i = 0; i < claims; ++i) {
      if (i == 0 || shards[i] != shards[i - 1]) locks[i].emplace(shards[i]->mutex);
    }

    std::array<Lease*, kMaxClaims> found = {};
    bool covered = true;
    for (std::size_t i = 0; i < claims; ++i) {
      Map::Shard& shard = leases_.shard_of(keys[i]);
      shard.mutex.assume_held();
      found[i] = shard.find(keys[i]);
      if (found[i] != nullptr && !found[i]->is_for(charge.claims[i].owner)) found[i] = nullptr;
      covered = covered && found[i] != nullptr && found[i]->covers(charge.price, now);
    }
    for (std::size_t i = 0; i < claims; ++i) {
      if (found[i] == nullptr) continue;
      Lease& lease = *found[i];
      if (covered) {
        lease.spend(charge.price);
        receipt.states.push_back(lease.balance(now));
      }
      const bool must_return = !covered && lease.needs_held_units(charge.price, now);
      if (const auto order = must_return ? lease.last_order(now) : lease.next_order(now)) {
        orders.push_back({keys[i], &lease, *order});
      }
    }
    if (covered) {
      receipt.status = ChargeStatus::charged;
      receipt.token = kPaidFromLeases;
      receipt.deferred = true;
    }
    return covered;
  }

  void observe(const Charge& charge, std::size_t claim, Receipt& receipt) {
    const bool charged = receipt.status == ChargeStatus::charged;
    const Micros now = charge.now.monotonic;
    const Key key = terms_of(charge, claim);
    Map::Shard& shard = leases_.shard_of(key);
    const detail::MutexLock lock(shard.mutex);
    Lease* lease = shard.find(key);
    if (lease == nullptr) {
      if (!charged || shard.values.size() >= kLeasesInShard) return;
      lease = &shard.values.try_emplace(key, single_claim_charge(charge, claim), most_, now)
                   .first->second;
      upkeep_.request(charge.now);
    }
    if (!lease->is_for(charge.claims[claim].owner)) return;
    lease->observe(charge.price, charged, receipt.states[claim], now);
  }

  void show_own_share(const Charge& charge, Receipt& receipt) {
    for (std::size_t i = 0; i < receipt.states.size(); ++i) {
      with_lease(charge, i, [&](const Lease& lease) {
        receipt.states[i] = lease.with_own_share(receipt.states[i], charge.now.monotonic);
      });
    }
  }

  /// Returns whether any lease is left.
  bool renew_leases(Instant now) {
    bool any = false;
    for (Map::Shard& shard : leases_) {
      const detail::MutexLock lock(shard.mutex);
      absl::erase_if(shard.values,
                     [&](const auto& entry) { return entry.second.disposable(now.monotonic); });
      any = any || !shard.values.empty();
    }
    send_orders(now, &Lease::next_order);
    return any;
  }

  void send_orders(Instant now, std::optional<Lease::Order> (Lease::*order_of)(Micros)) {
    KeyedOrders orders;
    // An order that has been made must be sent, so its room is found first.
    completes([&] {
      for_each_lease([&](Key key, Lease& lease) {
        orders.reserve(orders.size() + 1);
        if (const auto order = (lease.*order_of)(now.monotonic)) {
          orders.push_back({key, &lease, *order});
        }
      });
    });
    for (const KeyedOrder& keyed : orders) send(keyed, now);
  }

  void send(const KeyedOrder& keyed, Instant now) {
    Charge terms = keyed.lease->terms();
    terms.now = now;
    terms.price = keyed.order.change;
    upkeep_.request(now);
    ++exchanges_;
    calls_.call(
        shared_from_this(), [this, keyed](const Receipt& receipt) { conclude(keyed, receipt); },
        [&](auto done) { leasing_.exchange(terms, keyed.order.served, std::move(done)); });
  }

  void conclude(const KeyedOrder& keyed, const Receipt& receipt) {
    if (receipt.status == ChargeStatus::unknown) {
      ++unknown_orders_;
      const Units billed = keyed.lease->terms().meter ? keyed.order.served : 0;
      unknown_units_ += static_cast<std::uint64_t>(billed < 0 ? -billed : billed);
    }
    const detail::MutexLock lock(leases_.shard_of(keyed.key).mutex);
    keyed.lease->conclude(keyed.order, receipt);
  }

  /// Sends the units that no order could report as plain charges, which an outage puts in the
  /// journal. The quotas counted them when they were lent, so only the meter changes.
  void bill_unreported(Instant now) {
    const Counters unlimited;
    std::vector<Charge> bills;
    bills.reserve(Map::kShards * kLeasesInShard);  // So that no units are taken and then dropped.
    for_each_lease([&](Key, Lease& lease) {
      const Charge& terms = lease.terms();
      const Units units = lease.take_unreported();
      if (!terms.meter || units == 0) return;
      Claim claim;
      claim.owner = terms.claims[0].owner;
      claim.counters = &unlimited;
      Charge& bill = bills.emplace_back(single_claim_charge(claim, terms.domain, terms.meter));
      bill.now = now;
      bill.price = {0, units};
    });
    for (const Charge& bill : bills) {
      const Units units = bill.price.quota;
      if (units < 0) {
        inner_.refund(bill, Receipt(ChargeStatus::charged), {now, 0, 0, -units});
        continue;
      }
      billing_ += static_cast<std::uint64_t>(units);
      calls_.charge(inner_, bill, shared_from_this(), [this, units](const Receipt& receipt) {
        // The fail modes account for every charge that reaches them, and mark it as degraded.
        if (decided(receipt) || receipt.degraded) billing_ -= static_cast<std::uint64_t>(units);
      });
    }
  }

  CounterStore& inner_;
  detail::LeasingStore& leasing_;
  const Units most_;
  Map leases_;
  InFlightCalls calls_;

  std::atomic<std::uint64_t> billing_{0};  // Units that `bill_unreported` has sent.
  std::atomic<std::uint64_t> paid_{0};
  std::atomic<std::uint64_t> exchanges_{0};
  std::atomic<std::uint64_t> unknown_orders_{0};
  std::atomic<std::uint64_t> unknown_units_{0};

  Upkeep upkeep_;  // Last, so that its thread ends first.
};

}  // namespace

std::shared_ptr<CounterStore> with_leases(std::shared_ptr<CounterStore> inner,
                                          detail::LeasingStore& leasing, Units most,
                                          UpkeepBy driver) {
  return wrap(std::move(inner), [&leasing, most, driver](CounterStore& store) {
    return std::make_shared<Leases>(store, leasing, most, driver);
  });
}

}  // namespace tilegate::remote
