#pragma once

#include <absl/status/status.h>

#include "tilegate/caller.hpp"
#include "tilegate/decision.hpp"

namespace tilegate {

/// Hears what a gate does: the base of metrics, logs and audit trails.
///
/// Its methods are called on the thread of the event, many at once. They must copy what they
/// keep, and those about requests must not block.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A request was admitted or refused. Reading a balance is no decision. One that waits is
  /// reported once its waiting is over.
  virtual void on_decision(const Decision& /*decision*/) noexcept {}

  /// Follows `on_decision` for a refusal, enforced or not, with who asked and for what. `request`
  /// is null if it was not read, and may be if it names hundreds of layers. A wait that the host
  /// cancels is no refusal.
  virtual void on_refusal(const Decision& /*decision*/, const Caller& /*caller*/,
                          const MapRequest* /*request*/) noexcept {}

  /// Settling lowered the decision's price by `refunded`. `decision.price()` is what remains.
  virtual void on_refund(const Decision& /*decision*/, Price /*refunded*/) noexcept {}

  /// The request has given back its slot, after `held` microseconds.
  virtual void on_slot_release(const Decision& /*decision*/, Micros /*held*/) noexcept {}

  /// The admission of an earlier `on_decision` has finished, whether it was allowed or refused.
  /// `result` is what the host settled it with, or null if it did not.
  virtual void on_finish(const Decision& /*decision*/, const Result* /*result*/) noexcept {}

  /// False says that `on_finish` does nothing, which lets a gate skip it. Asked once, at the start.
  virtual bool needs_on_finish() const noexcept { return true; }

  /// A policy has taken effect, the gate's first included.
  virtual void on_policy(const Policy& /*policy*/) noexcept {}

  /// The policy file could not be loaded again, so the policy in force stays.
  virtual void on_reload_failure(const absl::Status& /*errors*/) noexcept {}

  /// The library's own, and no part of the stable interface. Lets an observer keep in the decision
  /// what it will need of the request, before the store is asked.
  virtual void annotate(detail::DecisionState& /*state*/, const MapRequest& /*request*/) noexcept {}
};

}  // namespace tilegate
