#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tilegate/clock.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/detail/stages/settle.hpp"
#include "tilegate/observe/observer.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate {

class Admission;

namespace detail {

class GateCore;
class Waiter;

using Observers = std::vector<std::shared_ptr<Observer>>;

/// What a gate works with, apart from its policy.
struct Services {
  std::shared_ptr<CounterStore> store;
  std::shared_ptr<const Clock> clock;
  Observers observers;
  LogSink on_log = {};
};

/// What a charge keeps alive. A store may keep charges, so this must not own the store.
struct Snapshot {
  std::shared_ptr<const Policy> policy;
  std::weak_ptr<const Services> services;
};

/// What a `Queue` still has to do for an admission that it has handed to the host.
class QueueEntry {
 public:
  virtual ~QueueEntry() = default;
  virtual bool needs_slot() const noexcept = 0;
  /// Tells the observers of the decision, if that was put off until the request had a slot.
  virtual void announce(const Admission& admission) noexcept = 0;
  virtual void release_slot(const Admission& admission) noexcept = 0;
};

}  // namespace detail

/// A decision, for as long as the host works on its request. It finishes exactly once: by a call of
/// `finish`, or else when it is destroyed or assigned to. Move-only; one thread at a time may use
/// it.
class Admission : public Decision {
 public:
  Admission(Admission&& other) noexcept
      : Decision(static_cast<Decision&&>(other)),
        open_(std::exchange(other.open_, {})),
        entry_(std::move(other.entry_)) {}
  Admission& operator=(Admission&& other) noexcept {
    if (this == &other) return *this;
    finish();
    open_ = std::exchange(other.open_, {});
    entry_ = std::move(other.entry_);
    Decision::operator=(static_cast<Decision&&>(other));
    return *this;
  }
  ~Admission() { finish(); }

  /// Lowers the charge where the result calls for it; price and balances then show what remains.
  ///
  /// Only the first call counts, and only before the admission has finished and while the gate
  /// lives. A request that is never settled stays charged. Never waits for the network.
  void settle(const Result& result) noexcept {
    if (open_.snapshot == nullptr || open_.result) return;
    open_.result = result;
    if (entry_) entry_->announce(*this);
    if (!state_.needs_store || !allowed()) return;
    const Price kept = detail::settled_price(state_, result);
    if (kept == price()) return;
    const std::shared_ptr<const detail::Services> services = open_.snapshot->services.lock();
    if (!services) return;
    const Price back = {price().bucket - kept.bucket, price().quota - kept.quota};
    detail::refund_price(state_, back, *services->store, services->clock->now());
    for (const auto& observer : services->observers) observer->on_refund(*this, back);
  }

  /// True if the request has a pool and holds no slot of it, because of `WaitOptions::defer_slot`
  /// or `release_slot`. Pass it to `wait_for_slot` before rendering.
  bool needs_slot() const noexcept { return entry_ && entry_->needs_slot(); }

  /// Gives back the request's slot, if it holds one, and leaves the admission open. It is for a
  /// host that settles long after its renderer has finished. Blocks as `finish` does.
  void release_slot() noexcept {
    if (entry_) entry_->release_slot(*this);
  }

  /// Says that the host has ended its work on the request, which frees its slot, and tells the
  /// gate's observers if it still lives. The decision can still be read afterwards. It waits for
  /// nothing but the pool's lock, which is held for microseconds.
  void finish() noexcept {
    if (entry_) leave_queue();
    const detail::Snapshot* const snapshot = std::exchange(open_.snapshot, nullptr);
    if (snapshot != nullptr && open_.announces_finish) announce_finish(*snapshot);
  }

 private:
  friend class detail::GateCore;
  friend class detail::Waiter;

  /// What it needs until it has finished.
  struct Open {
    const detail::Snapshot* snapshot = nullptr;  // Null once it has finished.
    bool announces_finish = false;
    std::optional<Result> result;  // Set once it has been settled.
  };

  Admission() {}

  [[gnu::noinline]] void announce_finish(const detail::Snapshot& snapshot) const {
    const std::shared_ptr<const detail::Services> services = snapshot.services.lock();
    if (!services) return;
    const Result* const result = open_.result ? &*open_.result : nullptr;
    for (const auto& observer : services->observers) observer->on_finish(*this, result);
  }

  [[gnu::noinline]] void leave_queue() {
    entry_->announce(*this);
    entry_->release_slot(*this);
    entry_.reset();
  }

  Open open_;
  std::shared_ptr<detail::QueueEntry> entry_;  // Null unless it has a pool.
};

}  // namespace tilegate
