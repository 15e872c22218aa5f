#include "store/remote/refusal_cache.hpp"

#include <array>
#include <atomic>
#include <string>
#include <utility>

#include "store/remote/charges.hpp"
#include "store/remote/decorator.hpp"
#include "store/remote/sharded_map.hpp"

namespace tilegate::remote {
namespace {

class RefusalCache final : public Decorator {
 public:
  explicit RefusalCache(Micros lifetime) : lifetime_(lifetime) {}

  bool answer(const Charge& charge, Receipt& receipt) override {
    // A shadow's refusal must reach the meter.
    if (charge.intent != Intent::spend) return false;
    const Key key = key_of(charge);
    Map::Shard& shard = callers_.shard_of(key);
    const detail::MutexLock lock(shard.mutex);
    Remembered* known = shard.find(key);
    if (known == nullptr || known->stale(charge.now) ||
        known->caller != charge.claims[0].owner.id.view()) {
      return false;
    }

    if (refill_and_fit(charge, known->receipt) && !known->still_blocks(charge.price)) {
      // Counted in advance, so that one new token lets one request through, not all that wait.
      for (std::size_t i = 0; i < charge.claims.size(); ++i) {
        spend(charge.claims[i].allowance(), known->receipt.states[i], {charge.price.bucket, 0});
      }
      return false;
    }
    receipt = known->receipt;
    receipt.status = ChargeStatus::refused;
    receipt.wait = 0;
    refusals_.fetch_add(1, std::memory_order_relaxed);
    return true;
  }

  void amend(const Charge& charge, Receipt& receipt) override {
    if (charge.intent == Intent::read) return;
    const Key key = key_of(charge);
    Map::Shard& shard = callers_.shard_of(key);
    const detail::MutexLock lock(shard.mutex);
    const Remembered* known = shard.find(key);
    const bool refused = receipt.status == ChargeStatus::refused;
    if (!decided(receipt) || receipt.degraded || receipt.states.size() != charge.claims.size() ||
        (!refused && (known == nullptr || known->stale(charge.now)))) {
      shard.values.erase(key);
    } else if (known != nullptr || make_room(shard, key, charge.now)) {
      // Leases come back at any moment, so a shortage that they cause is soon asked about again.
      const Micros lifetime = receipt.retry_after > 0 ? lifetime_ / 4 : lifetime_;
      shard.values[key] = {receipt, charge.price, charge.now.monotonic, lifetime,
                           std::string(charge.claims[0].owner.id.view())};
    }
  }

  bool refund(const Charge& charge, const Receipt& /*receipt*/, const Refund& /*back*/) override {
    const Key key = key_of(charge);
    Map::Shard& shard = callers_.shard_of(key);
    const detail::MutexLock lock(shard.mutex);
    shard.values.erase(key);
    return false;
  }

  void report(StoreActivity& activity) override { activity.cached_refusals += refusals_; }

 private:
  /// The last receipt of a caller that was refused a moment ago.
  struct Remembered {
    Receipt receipt;
    Price price;
    Micros asked = 0;
    Micros lifetime = 0;
    std::string caller;  ///< Its id, for ids that users choose can have the same key.

    bool stale(Instant now) const { return time_between(asked, now.monotonic) >= lifetime; }

    /// Whether a refusal that the balances do not explain holds for `other` too.
    bool still_blocks(Price other) const {
      return receipt.retry_after > 0 && other.bucket >= price.bucket && other.quota >= price.quota;
    }
  };
  using Map = ShardedMap<Remembered>;

  static constexpr std::size_t kCallersInShard = 256;

  static Key key_of(const Charge& charge) {
    Key key;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) key = key + terms_of(charge, i);
    return key;
  }

  /// Others can only have spent since, so what does not fit here does not fit in the store either,
  /// refunds and adjustments aside.
  static bool refill_and_fit(const Charge& charge, Receipt& receipt) {
    bool fit = true;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      const Allowance& allowance = charge.claims[i].allowance();
      AllowanceState& state = receipt.states[i];
      if (allowance.bucket) {
        state.bucket = refill(*allowance.bucket, state.bucket, charge.now.monotonic);
      }
      fit = fit && fits(allowance, state, charge.price, charge.max_wait);
    }
    return fit;
  }

  /// Sweeps at most once in each lifetime, so that a flood which fills the shard stays cheap.
  bool make_room(Map::Shard& shard, Key key, Instant now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(shard.mutex) {
    Micros& swept = swept_[Map::index_of(key)];
    if (time_between(swept, now.monotonic) >= lifetime_) {
      absl::erase_if(shard.values, [&](const auto& entry) { return entry.second.stale(now); });
      swept = now.monotonic;
    }
    return shard.values.size() < kCallersInShard;
  }

  const Micros lifetime_;
  Map callers_;
  std::array<Micros, Map::kShards> swept_{};  // Each is guarded by its shard's mutex.
  std::atomic<std::uint64_t> refusals_{0};
};

}  // namespace

std::shared_ptr<CounterStore> with_refusal_cache(std::shared_ptr<CounterStore> inner,
                                                 Micros lifetime) {
  return wrap(std::move(inner),
              [lifetime](CounterStore&) { return std::make_shared<RefusalCache>(lifetime); });
}

}  // namespace tilegate::remote
