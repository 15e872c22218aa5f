#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/admission.hpp"
#include "tilegate/caller.hpp"
#include "tilegate/cost/detail/request_zoom.hpp"
#include "tilegate/detail/judge.hpp"
#include "tilegate/detail/kept_call.hpp"
#include "tilegate/detail/published.hpp"

namespace tilegate {

namespace detail {
class GateInternals;
}

/// Members may be added at the end.
struct GateOptions {
  std::shared_ptr<const Clock> clock = {};  ///< Default: the system's.
  std::vector<std::shared_ptr<Observer>> observers = {};
};

/// Prices requests by a policy and charges them to a store.
///
/// Every call is thread-safe. A decision never throws: a store's failure is an outcome. On a local
/// store it allocates nothing.
class Gate {
 public:
  using Callback = std::function<void(Admission)>;

  /// The policy, the store and each observer must not be null.
  Gate(std::shared_ptr<const Policy> policy, std::shared_ptr<CounterStore> store,
       GateOptions options = {})
      : services_(std::make_shared<detail::Services>(detail::Services{
            std::move(store),
            options.clock ? std::move(options.clock) : std::make_shared<SystemClock>(),
            std::make_shared<detail::Observers>(std::move(options.observers))})),
        snapshots_({std::move(policy), services_}) {
    announce();
  }

  /// Prices the request and charges it, or refuses it and charges nothing. Blocks until the
  /// store's deadline at most.
  Admission admit(const Caller& caller, std::string_view domain,
                  const MapRequest& request) const noexcept {
    return decide(caller, domain, &request);
  }

  /// The same for a tile, and quicker.
  Admission admit(const Caller& caller, std::string_view domain, const Tile& tile) const noexcept {
    return observers().empty() ? decide_tile(caller, domain, tile)
                               : admit_observed(caller, domain, tile);
  }

  /// The same without blocking, for event loops. It keeps no view of its arguments. `done` is
  /// called exactly once: before this returns for a local store, or else on the store's thread. It
  /// must not throw or block.
  void admit(const Caller& caller, std::string_view domain, const MapRequest& request,
             Callback done) const noexcept {
    Held held = snapshot();
    const detail::Inquiry inquiry = {facts_of(*held, domain, &request), caller};
    decide(std::move(held), inquiry, std::move(done));
  }

  /// The caller's balances, as a decision on a request that costs nothing. Changes no counter.
  /// Blocks until the store's deadline at most; a failure is `store_unavailable`.
  Decision balance(const Caller& caller, std::string_view domain) const noexcept {
    return decide(caller, domain, nullptr);
  }

  /// Puts a policy, which must not be null, in force for the decisions that start after this
  /// returns. Counters carry on, and no decision waits for it. The policy that it replaces is
  /// freed by the next call, or by its last admission if that is later.
  void replace_policy(std::shared_ptr<const Policy> policy) {
    const std::lock_guard guard(replacing_);
    snapshots_.replace({std::move(policy), services_});
    announce();
  }

  /// The policy in force. Never blocks.
  std::shared_ptr<const Policy> policy() const { return snapshot()->policy; }

  CounterStore& store() const { return *services_->store; }
  const Clock& clock() const { return *services_->clock; }

 private:
  friend class detail::GateInternals;

  using Held = std::shared_ptr<const detail::Snapshot>;

  struct Pending {
    Admission admission;
    Callback done;
    // The rest is set only if it is observed.
    std::shared_ptr<const detail::Observers> observers = {};
    std::shared_ptr<const Clock> clock = {};
    std::unique_ptr<const detail::KeptCall> call = {};
  };

  Gate(const Gate& main, std::shared_ptr<const Policy> policy)
      : services_(main.services_), snapshots_({std::move(policy), services_}) {}

  Held snapshot() const noexcept { return snapshots_.get(); }

  const detail::Observers& observers() const noexcept { return *services_->observers; }

  Admission decide(Held held, const detail::Inquiry& inquiry) const noexcept {
    return decide(std::move(held), inquiry.caller, inquiry);
  }

  void decide(Held held, const detail::Inquiry& inquiry, Callback done) const noexcept {
    if (!services_->store->may_wait()) return done(decide(std::move(held), inquiry));
    Admission admission;
    const bool needs_store = prepare(admission, std::move(held), inquiry.caller, inquiry);
    if (needs_store) {
      if (charge_later(admission, inquiry, done)) return;
      detail::Judge(admission).conclude();  // Its receipt says `unavailable`.
    }
    if (is_observed(inquiry)) observe(admission, inquiry.caller, inquiry.request, needs_store);
    done(std::move(admission));
  }

  /// The refusal that follows from the facts so far, whatever the request asks for; or none.
  std::optional<Admission> check_caller(Held held, const detail::Inquiry& inquiry) const noexcept {
    Admission admission;
    detail::Judge judge = judge_by(std::move(held), admission);
    if (judge.accepts_caller(inquiry.caller, inquiry, clock(), store())) return std::nullopt;
    if (!observers().empty()) observe(admission, inquiry.caller, nullptr, false);
    return admission;
  }

  static detail::Facts facts_of(const detail::Snapshot& snapshot, std::string_view domain,
                                const MapRequest* request) {
    return {snapshot.policy->compiled().find_domain(domain), nullptr, nullptr, request};
  }

  // One copy of the whole way, without the branches that only the HTTP filter takes.
  [[gnu::noinline, gnu::flatten]] Admission decide(const Caller& caller, std::string_view domain,
                                                   const MapRequest* request) const noexcept {
    Held held = snapshot();
    const detail::Facts facts = facts_of(*held, domain, request);
    return decide(std::move(held), caller, facts);
  }

  [[gnu::noinline, gnu::flatten, gnu::hot]] Admission decide_tile(const Caller& caller,
                                                                  std::string_view domain,
                                                                  const Tile& tile) const noexcept {
    Held held = snapshot();
    const detail::Snapshot& current = *held;
    const detail::Facts facts = facts_of(current, domain, nullptr);
    Admission admission;
    if (judge_by(std::move(held), admission).prepare(caller, facts, tile, clock(), store())) {
      admission.open_ = &current;
      charge_now(admission);
    }
    return admission;
  }

  [[gnu::noinline]] Admission admit_observed(const Caller& caller, std::string_view domain,
                                             const Tile& tile) const noexcept {
    return admit(caller, domain, MapRequest(tile));
  }

  // The caller comes apart from the facts, since copying one that was just written stalls.
  Admission decide(Held&& held, const Caller& caller, const detail::Facts& facts) const noexcept {
    Admission admission;
    const bool needs_store = prepare(admission, std::move(held), caller, facts);
    if (needs_store) charge_now(admission);
    if (is_observed(facts)) observe(admission, caller, facts.request, needs_store);
    return admission;
  }

  void charge_now(Admission& admission) const {
    // In place: assigning would copy the receipt's unused room too.
    new (&admission.receipt_) Receipt(store().charge(admission.charge_));
    detail::Judge(admission).conclude();
  }

  /// Reading a balance is no decision.
  bool is_observed(const detail::Facts& facts) const {
    return !observers().empty() &&
           (facts.request != nullptr || facts.free || facts.unreadable || facts.oversized);
  }

  static void note_latency(Decision& decision, const Clock& clock) {
    const Micros elapsed = clock.now().monotonic - decision.charge_.now.monotonic;
    decision.store_latency_ = std::max<Micros>(elapsed, 0);
  }

  // Out of line, so that a gate without observers does not pay for its stack frame.
  [[gnu::noinline]] void observe(Decision& decision, const Caller& caller,
                                 const MapRequest* request, bool asked_store) const {
    if (asked_store) note_latency(decision, clock());
    if (request != nullptr) decision.zoom_ = detail::zoom_of(*request);
    tell(observers(), decision, caller, request);
  }

  static void tell(const detail::Observers& observers, const Decision& decision,
                   const Caller& caller, const MapRequest* request) {
    const bool refused = !decision.allowed() || decision.unenforced();
    for (const auto& observer : observers) {
      observer->on_decision(decision);
      if (refused) observer->on_refusal(decision, caller, request);
    }
  }

  void announce() const {
    const Held held = snapshot();
    for (const auto& observer : *services_->observers) observer->on_policy(*held->policy);
  }

  static detail::Judge judge_by(Held&& held, Admission& admission) {
    admission.policy_ = held->policy.get();
    admission.charge_.anchor = std::move(held);
    return detail::Judge(admission);
  }

  [[gnu::flatten]] bool prepare(Admission& admission, Held&& held, const Caller& caller,
                                const detail::Facts& facts) const {
    const detail::Snapshot* snapshot = held.get();
    if (!judge_by(std::move(held), admission).prepare(caller, facts, clock(), store()))
      return false;
    admission.open_ = snapshot;
    return true;
  }

  /// Takes `admission` and `done`, unless there is no memory to keep them in.
  bool charge_later(Admission& admission, const detail::Inquiry& inquiry, Callback& done) const {
    const bool observed = is_observed(inquiry);
    auto call = observed ? detail::KeptCall::of(inquiry.caller, inquiry.request) : nullptr;
    if (observed && !call) return false;
    auto* pending = new (std::nothrow) Pending{std::move(admission), std::move(done)};
    if (pending == nullptr) return false;
    if (observed) {
      pending->admission.zoom_ = detail::zoom_of(*inquiry.request);
      pending->observers = services_->observers;
      pending->clock = services_->clock;
      pending->call = std::move(call);
    }
    // The store may answer before it has finished with the charge that it was passed.
    const Charge charge = pending->admission.charge_;
    services_->store->charge_async(charge, [pending](const Receipt& receipt) {
      const std::unique_ptr<Pending> owned(pending);
      owned->admission.receipt_ = receipt;
      detail::Judge(owned->admission).conclude();
      if (owned->observers) {
        note_latency(owned->admission, *owned->clock);
        tell(*owned->observers, owned->admission, owned->call->caller(), owned->call->request());
      }
      owned->done(std::move(owned->admission));
    });
    return true;
  }

  std::shared_ptr<const detail::Services> services_;
  detail::Published<detail::Snapshot> snapshots_;
  detail::ForkSafeLock replacing_;
};

}  // namespace tilegate
