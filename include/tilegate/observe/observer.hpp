#pragma once

#include "tilegate/decision.hpp"

namespace tilegate {

/// Hears what a gate does: the base of metrics, logs and audit trails.
///
/// Its methods are called on the thread of the event, many at once. They must not block, and must
/// copy what they keep.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A request was admitted or refused. Reading a balance is no decision.
  virtual void on_decision(const Decision& /*decision*/) noexcept {}

  /// Settling lowered the decision's price by `refunded`. `decision.price()` is what remains.
  virtual void on_refund(const Decision& /*decision*/, Price /*refunded*/) noexcept {}

  /// A policy has taken effect, the gate's first included.
  virtual void on_policy(const Policy& /*policy*/) noexcept {}
};

}  // namespace tilegate
