#include "pool/waiter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "pool/queueing.hpp"
#include "store/process.hpp"

namespace tilegate::detail {
namespace {

using pool::Ending;

constexpr Micros kLongestRetryAfter = kMinute;

const ResolvedPool* pool_to_use(const DecisionState& state) {
  return state.outcome == Outcome::allowed ? state.pool() : nullptr;
}

/// `enforce_percent` spares a caller the waits as it does the refusals.
bool is_enforced(const DecisionState& state) {
  if (!state.charge.claims.empty()) return state.charge.intent != Intent::shadow;
  return state.domain->enforce_percent >= 100;  // A free channel knows no callers to choose from.
}

Micros imposed_wait(const DecisionState& state) {
  const bool is_reserved = state.needs_store && state.receipt.status == ChargeStatus::charged;
  return is_reserved && is_enforced(state) ? state.receipt.wait : 0;
}

}  // namespace

Waiter::Waiter(std::shared_ptr<pool::ProcessQueue> queue, const GateCore& gate,
               const DecisionState& state, const Inquiry& inquiry)
    : queue_(std::move(queue)),
      policy_anchor_(state.charge.anchor),
      pool_(pool_to_use(state)),
      observers_(gate.services().observers) {
  job_ = pool::job_of(state, inquiry.caller, inquiry.request);
  if (!observers_.empty()) call_.emplace(inquiry.caller, inquiry.request);
}

WaitHandle Waiter::complete(const GateCore& gate, Admission&& admission, const Inquiry& inquiry,
                            const WaitOptions& options, FindQueue find_queue,
                            Queue::Callback done) noexcept {
  DecisionState& state = admission.state_;
  const Services& services = gate.services();
  if (state.needs_store) {
    state.charge.max_wait =
        std::min(pool::max_wait_of(state), std::max<Micros>(options.max_wait, 0));
  }
  if (state.charge.max_wait == 0 && pool_to_use(state) == nullptr) {
    gate.complete(std::move(admission), inquiry, std::move(done));
    return {};
  }

  // Most requests to a local store turn out not to wait, and so need no waiter.
  const Clock* const clock = gate.is_observed(inquiry) ? services.clock.get() : nullptr;
  const bool asks_remotely = state.needs_store && services.store->may_wait();
  if (state.needs_store && !asks_remotely) {
    state.receipt = services.store->charge(state.charge);
    GateCore::conclude_charge(state, clock);
  }
  const bool may_wait = asks_remotely || imposed_wait(state) > 0 || pool_to_use(state) != nullptr;
  std::shared_ptr<Waiter> waiter;
  const auto make = [&] { waiter = std::make_shared<Waiter>(find_queue(), gate, state, inquiry); };
  if (may_wait && !completes(make)) refuse(admission, Ending::no_slot, 0);
  if (!waiter) {
    GateCore::announce(admission, services.observers, inquiry.caller, inquiry.request);
    done(std::move(admission));
    return {};
  }

  // A copy, since the store may answer before it has finished with the charge that it was passed.
  const Charge charge = state.charge;
  const Micros reserved = asks_remotely ? 0 : imposed_wait(state);
  WaitHandle handle =
      waiter->keep(std::move(admission), options, charge.now.monotonic, std::move(done));
  if (!asks_remotely) {
    waiter->begin(charge.now.monotonic + reserved);
    return handle;
  }
  // It owns itself until the store answers. A bare pointer makes a callback that cannot fail.
  waiter->self_ = waiter;
  services.store->charge_async(charge, [awaiting = waiter.get()](const Receipt& receipt) {
    const std::shared_ptr<Waiter> self = std::move(awaiting->self_);
    DecisionState& charged = self->admission_->state_;
    charged.receipt = receipt;
    GateCore::conclude_charge(charged, self->call_ ? &self->queue_->dispatcher.clock() : nullptr);
    if (charged.outcome != Outcome::allowed) return self->hand_over();
    self->begin(charged.charge.now.monotonic + imposed_wait(charged));
  });
  return handle;
}

WaitHandle Waiter::wait_for_slot(Admission&& admission, const WaitOptions& options,
                                 Queue::Callback done) noexcept {
  if (!admission.needs_slot()) {
    done(std::move(admission));
    return {};
  }
  const auto waiter = std::static_pointer_cast<Waiter>(std::exchange(admission.entry_, nullptr));
  const Micros now = waiter->queue_->dispatcher.clock().now().monotonic;
  WaitHandle handle = waiter->keep(std::move(admission), options, now, std::move(done));
  waiter->defers_slot_ = false;
  waiter->begin(0);
  return handle;
}

WaitHandle Waiter::keep(Admission&& admission, const WaitOptions& options, Micros now,
                        Queue::Callback done) {
  admission_.emplace(std::move(admission));
  done_ = std::move(done);
  defers_slot_ = options.defer_slot;
  deadline_ = now + std::clamp<Micros>(options.max_wait, 0, kLongestWait);
  const std::size_t most = pool::kNoLimit;
  workers_ =
      static_cast<std::uint32_t>(options.workers == 0 ? most : std::min(options.workers, most));
  return WaitHandle(weak_from_this());
}

void Waiter::begin(Micros not_before) {
  const DecisionState& state = admission_->state_;
  // The clock that dated the charge may be a little ahead of another thread's.
  not_before_ = not_before > state.charge.now.monotonic ? not_before : 0;
  wants_slot_ = pool_ != nullptr && !defers_slot_ && is_enforced(state);
  max_queue_time_ = pool_ != nullptr ? pool_->definition->max_wait : 0;
  units_ = static_cast<std::uint64_t>(state.charge.meter ? state.charge.price.quota : 0);
  queue_->waiting_units += units_;
  queue_->dispatcher.begin(shared_from_this());
}

void Waiter::on_end(Ending ending, Micros now) noexcept {
  DecisionState& state = admission_->state_;
  if (not_before_ > 0 && ending != Ending::no_room) {
    state.bucket_wait =
        std::max<Micros>(std::min(now, not_before_) - state.charge.now.monotonic, 0);
  }
  if (queued_at_) state.pool_wait += std::max<Micros>(now - *queued_at_, 0);
  if (ending != Ending::ready) {
    if (std::exchange(is_announced_, false)) {
      for (const auto& observer : observers_) observer->on_refund(*admission_, state.charge.price);
    }
    refuse(*admission_, ending, time_to_drain_);
  } else if (pool_ != nullptr && !defers_slot_) {
    held_since_ = now;
  }
  queue_->waiting_units -= units_;
  hand_over();
}

/// Gives back the whole charge. The decision still shows the price, as any refusal does.
void Waiter::refuse(Admission& admission, Ending ending, Micros retry_after) {
  DecisionState& state = admission.state_;
  const Price price = state.charge.price;
  if (const auto services = admission.open_.snapshot->services.lock();
      services && state.needs_store) {
    refund_price(state, price, *services->store, services->clock->now(), true);
  }
  state.charge.price = price;
  state.unenforced.reset();
  if (ending == Ending::cancelled) {
    state.refuse(Outcome::cancelled, "The request was cancelled while it waited.");
  } else if (ending == Ending::no_slot) {
    state.receipt.retry_after = std::clamp(retry_after, kSecond, kLongestRetryAfter);
    state.refuse(Outcome::overloaded, "The service is too busy to take the request.");
  } else {
    state.receipt.status = ChargeStatus::refused;
    state.charge.max_wait = 0;
    explain_refusal(state);
  }
}

void Waiter::hand_over() {
  Admission admission = *std::move(admission_);
  admission_.reset();
  const Queue::Callback done = std::exchange(done_, nullptr);
  if (admission.allowed() && pool_ != nullptr) admission.entry_ = shared_from_this();
  if (!admission.needs_slot()) announce(admission);
  done(std::move(admission));
}

void Waiter::announce(const Admission& admission) noexcept {
  if (std::exchange(is_announced_, true) || !call_) return;
  GateCore::announce(admission, observers_, call_->caller(), call_->request());
}

void Waiter::release_slot(const Admission& admission) noexcept {
  const std::optional<Micros> since = std::exchange(held_since_, std::nullopt);
  if (!since) return;
  const std::optional<Result>& result = admission.open_.result;
  queue_->dispatcher.release(*this, !result || (result->work_began && !result->cache_hit));
  if (observers_.empty()) return;
  const Micros held = std::max<Micros>(queue_->dispatcher.clock().now().monotonic - *since, 0);
  for (const auto& observer : observers_) observer->on_slot_release(admission, held);
}

void Waiter::on_expiry() noexcept {
  completes([this] {
    queue_->log.add(
        LogLevel::warning,
        fmt::format("A request has held a slot of the pool {} for longer than its `max_hold`, so "
                    "the slot counts as free again; see whether a renderer hangs",
                    quote(pool_->definition->name)));
  });
}

}  // namespace tilegate::detail
