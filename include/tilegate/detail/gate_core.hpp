#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <new>
#include <utility>

#include "tilegate/admission.hpp"
#include "tilegate/cost/detail/request_zoom.hpp"
#include "tilegate/detail/kept_call.hpp"
#include "tilegate/detail/published.hpp"
#include "tilegate/detail/stages/check_access.hpp"
#include "tilegate/detail/stages/find_limits.hpp"
#include "tilegate/detail/stages/price.hpp"
#include "tilegate/detail/stages/read_receipt.hpp"

namespace tilegate::detail {

/// The state of a gate, and the order of a request's stages. `Gate` and the HTTP filter both decide
/// through it. Thread-safe.
///
/// A decision is `prepare`, and then either form of `complete`. The two forms differ only in how
/// they wait for the store.
class GateCore {
 public:
  using Callback = std::function<void(Admission)>;
  /// One policy, kept for the length of a decision.
  using Held = std::shared_ptr<const Snapshot>;
  /// The same services once for each stripe, so that an admission shares no reference count with
  /// other threads.
  using StripedServices = std::array<std::shared_ptr<const Services>, kStripes>;

  static StripedServices striped(const Services& services) {
    StripedServices copies;
    for (auto& copy : copies) copy = share_alone(services);
    return copies;
  }

  /// Gates may share their services. An admission can be settled while any of them lives.
  GateCore(StripedServices services, const std::shared_ptr<const Policy>& policy)
      : stripes_(std::move(services)), services_(*stripes_[0]) {
    const ForkSafeLock::Holder held(replacing_);
    publish(policy);
  }

  const StripedServices& striped_services() const { return stripes_; }
  const Services& services() const { return services_; }
  Held snapshot() const noexcept { return snapshots_.get(); }

  /// Puts a policy in force, and tells the observers.
  void replace_policy(const std::shared_ptr<const Policy>& policy) {
    const ForkSafeLock::Holder held(replacing_);
    publish(policy);
    for (const auto& observer : services_.observers) observer->on_policy(*policy);
  }

  /// Frees the policy that was last replaced, if no admission has it. Returns whether it did.
  bool free_replaced_policy() const {
    const ForkSafeLock::Holder held(replacing_);
    return snapshots_.free_previous();
  }

  /// For each call of an `admit` that cannot wait.
  void note_call_that_cannot_wait(const Policy& policy) const noexcept {
    if (ABSL_PREDICT_FALSE(policy.compiled().has_waits)) warn_of_ignored_waits();
  }

  /// Blocks until the store's deadline at most.
  Admission decide(Held held, Inquiry& inquiry) const noexcept {
    Admission admission = prepare(std::move(held), inquiry);
    complete(admission, inquiry);
    return admission;
  }

  /// The same for a recorded request, which was allowed to wait for its buckets. This does not
  /// wait.
  Admission decide_again(Held held, Inquiry& inquiry, Micros max_wait) const noexcept {
    Admission admission = prepare(std::move(held), inquiry);
    admission.state_.charge.max_wait = max_wait;
    complete(admission, inquiry);
    return admission;
  }

  /// Runs the stages that need no counters. Never blocks.
  [[gnu::flatten]] Admission prepare(Held held, Inquiry& inquiry) const noexcept {
    const CallerLookup found = needs_identity(inquiry)
                                   ? look_up_caller(inquiry, *held->policy, *services_.store)
                                   : CallerLookup();
    const Instant now = services_.clock->now();
    Admission admission;
    admission.open_.snapshot = held.get();
    DecisionState& state = admission.state_;
    state.policy = held->policy.get();
    state.charge.anchor = std::move(held);
    state.charge.now = now;
    state.needs_store = check_route(state, inquiry) && identify(state, inquiry, found) &&
                        check_access(state, inquiry.caller) && check_flaw(state, inquiry) &&
                        check_limits_and_price(state, inquiry);
    if (is_observed(inquiry)) {
      admission.open_.announces_finish = announces_finish_;
      if (inquiry.request != nullptr) note_for_observers(state, *inquiry.request);
    }
    return admission;
  }

  /// Asks the store if need be, and tells the observers. Blocks until the store's deadline at most.
  void complete(Admission& admission, const Inquiry& inquiry) const noexcept {
    DecisionState& state = admission.state_;
    // In place: assigning would copy the receipt's unused room too.
    if (state.needs_store) new (&state.receipt) Receipt(services_.store->charge(state.charge));
    conclude(admission, inquiry);
  }

  /// The same without blocking. It keeps no view of the inquiry, and calls `done` exactly once.
  void complete(Admission&& admission, const Inquiry& inquiry, Callback done) const noexcept {
    if (!admission.state_.needs_store || !services_.store->may_wait()) {
      complete(admission, inquiry);
      return done(std::move(admission));
    }
    std::unique_ptr<AwaitedCharge> awaited;
    try {
      awaited = std::make_unique<AwaitedCharge>();
      if (is_observed(inquiry)) {
        awaited->clock = services_.clock;
        awaited->observers = services_.observers;
        awaited->call = std::make_unique<KeptCall>(inquiry.caller, inquiry.request);
      }
    } catch (const std::bad_alloc&) {
      // The store is not asked, so the receipt still says `unavailable`.
      conclude(admission, inquiry);
      return done(std::move(admission));
    }
    // A copy, since the store may answer before it has finished with the charge that it was passed.
    const Charge charge = admission.state_.charge;
    awaited->admission = std::move(admission);
    awaited->done = std::move(done);
    services_.store->charge_async(charge, [kept = awaited.release()](const Receipt& receipt) {
      const std::unique_ptr<AwaitedCharge> owned(kept);
      owned->admission.state_.receipt = receipt;
      conclude_charge(owned->admission.state_, owned->clock.get());
      if (owned->call) {
        announce(owned->admission, owned->observers, owned->call->caller(), owned->call->request());
      }
      owned->done(std::move(owned->admission));
    });
  }

  bool is_observed(const Inquiry& inquiry) const {
    return !services_.observers.empty() && inquiry.purpose != Inquiry::Purpose::balance;
  }

  /// Reads the store's answer. With a clock, it also notes how long that took.
  static void conclude_charge(DecisionState& state, const Clock* clock) {
    read_receipt(state);
    if (clock == nullptr) return;
    state.store_latency = std::max<Micros>(clock->now().monotonic - state.charge.now.monotonic, 0);
  }

  static void announce(const Decision& decision, const Observers& observers, const Caller& caller,
                       const MapRequest* request) {
    const bool is_refusal = decision.allowed() ? decision.unenforced().has_value()
                                               : decision.outcome() != Outcome::cancelled;
    for (const auto& observer : observers) {
      observer->on_decision(decision);
      if (is_refusal) observer->on_refusal(decision, caller, request);
    }
  }

 private:
  /// A charge that a remote store has yet to answer. It may outlive the gate, and must not own the
  /// store.
  struct AwaitedCharge {
    Admission admission;
    Callback done;
    // The rest is set only if it is observed.
    std::shared_ptr<const Clock> clock;
    Observers observers;
    std::unique_ptr<const KeptCall> call;
  };

  void publish(const std::shared_ptr<const Policy>& policy)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(replacing_) {
    snapshots_.replace([&](std::size_t stripe) { return Snapshot{policy, stripes_[stripe]}; });
  }

  [[gnu::noinline, gnu::cold]] void warn_of_ignored_waits() const {
    if (!services_.on_log || has_warned_ || has_warned_.exchange(true)) return;
    services_.on_log(
        LogLevel::warning,
        "The policy has `max_wait` or `pools`, but this host calls `admit`, which never "
        "waits and takes no slot; call `admit_or_wait` in its place");
  }

  /// Returns false, and refuses, if the inquiry has a flaw.
  static bool check_flaw(DecisionState& state, const Inquiry& inquiry) {
    if (inquiry.flaw == Inquiry::Flaw::none) return true;
    state.grant = nullptr;  // No rule has decided it.
    return state.refuse(Outcome::bad_request, inquiry.flaw == Inquiry::Flaw::oversized
                                                  ? "The request is too large."
                                                  : "The request cannot be read.");
  }

  static bool needs_identity(const Inquiry& inquiry) {
    return inquiry.flaw != Inquiry::Flaw::oversized && inquiry.purpose != Inquiry::Purpose::free &&
           inquiry.domain != nullptr;
  }

  /// Returns false if that has decided the request.
  static bool check_route(DecisionState& state, const Inquiry& inquiry) {
    state.domain = inquiry.domain != nullptr ? inquiry.domain : &state.policy->compiled().no_domain;
    state.channel = inquiry.channel;
    if (needs_identity(inquiry)) return true;
    if (inquiry.flaw == Inquiry::Flaw::oversized || inquiry.purpose == Inquiry::Purpose::free) {
      check_flaw(state, inquiry);
      return false;
    }
    return state.refuse(Outcome::no_route, "Nothing is served here.");
  }

  /// Returns whether the store must be asked.
  bool check_limits_and_price(DecisionState& state, Inquiry& inquiry) const {
    if (!find_limits(state, inquiry.caller)) return false;
    if (state.charge.claims.size() > max_claims_) {
      return state.refuse(Outcome::store_unavailable,
                          "More limits govern the request than the store can charge together.");
    }
    if (inquiry.purpose == Inquiry::Purpose::balance) {
      state.charge.intent = Intent::read;
      state.charge.on_failure = FailMode::closed;
      return has_counters(state.charge);
    }
    if (inquiry.reader != nullptr) {
      const RequestReader::Read read = inquiry.reader->read();
      inquiry.request = read.request;
      inquiry.flaw = read.flaw;
    }
    return check_flaw(state, inquiry) && price_request(state, *inquiry.request) &&
           has_counters(state.charge);
  }

  void note_for_observers(DecisionState& state, const MapRequest& request) const {
    state.zoom = zoom_of(request);
    for (const auto& observer : services_.observers) observer->annotate(state, request);
  }

  void conclude(Admission& admission, const Inquiry& inquiry) const {
    const bool observed = is_observed(inquiry);
    if (admission.state_.needs_store) {
      conclude_charge(admission.state_, observed ? services_.clock.get() : nullptr);
    }
    if (observed) announce(admission, services_.observers, inquiry.caller, inquiry.request);
  }

  const StripedServices stripes_;
  const Services& services_;
  const std::size_t max_claims_ = services_.store->max_claims();
  const bool announces_finish_ =
      std::any_of(services_.observers.begin(), services_.observers.end(),
                  [](const auto& observer) { return observer->needs_on_finish(); });
  mutable std::atomic<bool> has_warned_{false};
  mutable ForkSafeLock replacing_;
  mutable Published<Snapshot> snapshots_;
};

}  // namespace tilegate::detail
