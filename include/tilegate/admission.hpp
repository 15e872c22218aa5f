#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tilegate/clock.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/observe/observer.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate {

/// How an admitted request ended.
struct Result {
  int status = 200;     ///< The response's; 500 and above is the server's failure.
  bool failed = false;  ///< The server failed whatever the status. A client's hang-up is not that.
  bool work_began = true;  ///< Of a failure: if none began, the bucket is refunded too.
  bool cache_hit = false;  ///< Lowers the price to the policy's `cache_hit`.
  std::optional<Units> real_cost = {};  ///< Lowers the price to this; 0 makes it free.
};

namespace detail {

using Observers = std::vector<std::shared_ptr<Observer>>;

/// What a gate works with, apart from its policy.
struct Services {
  std::shared_ptr<CounterStore> store;
  std::shared_ptr<const Clock> clock;
  std::shared_ptr<const Observers> observers;
};

/// What a charge keeps alive. A store may keep charges, so this must not own the store.
struct Snapshot {
  std::shared_ptr<const Policy> policy;
  std::weak_ptr<const Services> services;
};

}  // namespace detail

/// A decision that can be settled. Move-only; one thread at a time may use it.
class Admission : public Decision {
 public:
  Admission(Admission&& other) noexcept
      : Decision(static_cast<Decision&&>(other)), open_(std::exchange(other.open_, nullptr)) {}
  Admission& operator=(Admission&& other) noexcept {
    open_ = std::exchange(other.open_, nullptr);
    Decision::operator=(static_cast<Decision&&>(other));
    return *this;
  }
  ~Admission() = default;

  /// Lowers the charge where the result calls for it; price and balances then show what remains.
  ///
  /// Only the first call counts, and only while the gate lives. A request that is never settled
  /// stays charged. Never waits for the network.
  void settle(const Result& result) noexcept {
    const detail::Snapshot* snapshot = std::exchange(open_, nullptr);
    if (snapshot == nullptr || !allowed()) return;
    const Price kept = settled_price(result);
    if (kept == price()) return;
    const std::shared_ptr<const detail::Services> services = snapshot->services.lock();
    if (!services) return;

    const Price back = {price().bucket - kept.bucket, price().quota - kept.quota};
    const bool spent = receipt_.status == ChargeStatus::charged;
    const Refund refund = {services->clock->now(), spent ? back.bucket : 0, spent ? back.quota : 0,
                           metered(charge_, receipt_) ? back.quota : 0};
    if (refund.bucket > 0 || refund.quota > 0 || refund.meter > 0) {
      services->store->refund(charge_, receipt_, refund);
    }
    show(refund);
    charge_.price = kept;
    for (const auto& observer : *services->observers) observer->on_refund(*this, back);
  }

 private:
  friend class Gate;

  Admission() {}

  Price settled_price(const Result& result) const {
    // Keeping the bucket's part means that provoking failures is not free.
    if (result.failed || result.status >= 500) return {result.work_began ? price().bucket : 0, 0};
    Units most = std::max<Units>(result.real_cost.value_or(kMaxUnits), 0);
    if (result.cache_hit) {
      most = std::min(most, domain_->pricing(plan_).settings.cache_hit.value_or(kMaxUnits));
    }
    return {std::min(price().bucket, most), std::min(price().quota, most)};
  }

  void show(const Refund& refund) {
    for (std::size_t i = 0; i < receipt_.states.size(); ++i) {
      AllowanceState& state = receipt_.states[i];
      if (const auto& bucket = charge_.claims[i].allowance().bucket) {
        state.bucket = credit(*bucket, state.bucket, refund.bucket);
      }
      for (QuotaState& quota : state.quotas) quota.used = add_to_total(quota.used, -refund.quota);
    }
  }

  const detail::Snapshot* open_ = nullptr;  // Null once settled, or if nothing was charged.
};

}  // namespace tilegate
