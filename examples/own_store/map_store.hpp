#pragma once

// The plainest store that passes the conformance suite: three maps under one lock. A store on a
// database takes the same steps within a transaction. It forgets nothing, so it is not for
// anonymous callers.

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <tilegate/store/counter_store.hpp>
#include <tuple>
#include <vector>

class MapStore final : public tilegate::CounterStore, private tilegate::StoreAdmin {
  using Charge = tilegate::Charge;
  using Claim = tilegate::Claim;
  using Receipt = tilegate::Receipt;

 public:
  Receipt charge(const Charge& charge) noexcept override {
    const std::lock_guard lock(mutex_);
    Receipt receipt = charge.intent == tilegate::Intent::record ? record(charge) : decide(charge);
    if (metered(charge, receipt)) add_to_meter(charge, charge.price.quota);
    return receipt;
  }

  std::size_t max_claims() const noexcept override { return tilegate::kMaxClaims; }

  void refund(const Charge& charge, const Receipt& receipt,
              const tilegate::Refund& back) noexcept override {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < receipt.states.size(); ++i) {
      const Claim& claim = charge.claims[i];
      if (const auto& bucket = claim.allowance().bucket) {
        tilegate::BucketState& state = bucket_of(charge, claim);
        state = credit(*bucket, refill(*bucket, state, back.now.monotonic), back.bucket);
      }
      for (std::size_t q = 0; q < claim.period_ends.size(); ++q) {
        tilegate::QuotaState& count = quota_of(charge, claim, q);
        if (count.period_end != receipt.states[i].quotas[q].period_end) continue;
        count.used = tilegate::add_to_total(count.used, -back.quota);
      }
    }
    if (charge.meter) add_to_meter(charge, -back.meter);
  }

  bool may_wait() const noexcept override { return false; }
  tilegate::StoreAdmin* admin() noexcept override { return this; }

 private:
  using Id = std::tuple<std::uint64_t, std::uint64_t, tilegate::PeriodUnit>;

  Receipt decide(const Charge& charge) {
    Receipt receipt(tilegate::ChargeStatus::charged);
    for (const Claim& claim : charge.claims) {
      const tilegate::AllowanceState& state = receipt.states.emplace_back(load(charge, claim));
      if (!fits(claim.allowance(), state, charge.price)) {
        receipt.status = tilegate::ChargeStatus::refused;
      }
    }
    if (charge.intent == tilegate::Intent::read) return receipt;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      if (receipt.status == tilegate::ChargeStatus::charged) {
        spend(charge.claims[i].allowance(), receipt.states[i], charge.price);
      }
      // After a refusal too: loading may have corrected the date that a wrong clock wrote.
      save(charge, charge.claims[i], receipt.states[i]);
    }
    return receipt;
  }

  Receipt record(const Charge& charge) {
    Receipt receipt(tilegate::ChargeStatus::charged);
    for (const Claim& claim : charge.claims) {
      for (std::size_t q = 0; q < claim.period_ends.size(); ++q) {
        tilegate::QuotaState& count = quota_of(charge, claim, q);
        if (count.period_end > claim.period_ends[q]) continue;
        if (count.period_end < claim.period_ends[q]) count = {0, claim.period_ends[q]};
        count.used = tilegate::add_to_total(count.used, charge.price.quota);
      }
      receipt.states.push_back(load(charge, claim));
    }
    return receipt;
  }

  tilegate::AllowanceState load(const Charge& charge, const Claim& claim) {
    const tilegate::Allowance& allowance = claim.allowance();
    tilegate::AllowanceState state;
    if (allowance.bucket) {
      state.bucket = refill(*allowance.bucket, bucket_of(charge, claim), charge.now.monotonic);
    }
    for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
      state.quotas.push_back(roll_over(allowance.quotas[q], quota_of(charge, claim, q),
                                       charge.now.unix_seconds(), claim.period_ends[q]));
    }
    return state;
  }

  void save(const Charge& charge, const Claim& claim, const tilegate::AllowanceState& state) {
    if (claim.allowance().bucket) bucket_of(charge, claim) = state.bucket;
    for (std::size_t q = 0; q < state.quotas.size(); ++q)
      quota_of(charge, claim, q) = state.quotas[q];
  }

  tilegate::BucketState& bucket_of(const Charge& charge, const Claim& claim) {
    const tilegate::Key key = bucket_key(claim, charge.domain_key);
    const auto full = full_bucket(*claim.allowance().bucket, charge.now.monotonic);
    return buckets_.try_emplace({key.low, key.high, {}}, full).first->second;
  }

  tilegate::QuotaState& quota_of(const Charge& charge, const Claim& claim, std::size_t index) {
    const tilegate::Quota& quota = claim.allowance().quotas[index];
    const tilegate::Key key = quota_key(claim, charge.domain_key, quota);
    return quotas_[{key.low, key.high, quota.unit}];
  }

  void add_to_meter(const Charge& charge, tilegate::Units units) {
    const std::string consumer(charge.claims[0].owner.id);
    tilegate::Units& total = meters_[{charge.meter->index, consumer, std::string(charge.domain)}];
    total = tilegate::add_to_total(total, units);
  }

  absl::StatusOr<std::vector<tilegate::Usage>> usage(tilegate::Month month) override {
    const std::lock_guard lock(mutex_);
    std::vector<tilegate::Usage> bills;
    for (const auto& [meter, total] : meters_) {
      const auto& [index, consumer, domain] = meter;
      if (index == month.index) bills.push_back({consumer, domain, total});
    }
    return bills;
  }

  absl::StatusOr<tilegate::StoreHealth> health() override { return tilegate::StoreHealth(); }

  std::mutex mutex_;
  std::map<Id, tilegate::BucketState> buckets_;
  std::map<Id, tilegate::QuotaState> quotas_;
  std::map<std::tuple<std::int32_t, std::string, std::string>, tilegate::Units> meters_;
};
