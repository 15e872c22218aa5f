#pragma once

#include <memory>

#include "store/fallible_store.hpp"

namespace tilegate::detail {

/// How long to wait when only leased units keep a request from fitting. Idle leases end by then.
inline constexpr Micros kLeaseWait = kSecond;

/// A store that lends units in advance.
///
/// Lent units are taken from the counters at once, so nobody else can spend them. Receipts leave
/// them out of a quota's `used` until they are reported as served, or until no lease on that quota
/// has been heard of for five seconds. A refusal that they alone cause has `kLeaseWait`.
class LeasingStore : public FallibleStore {
 public:
  /// Settles and resizes a lease on the one claim of `terms`, as one step and without blocking.
  ///
  /// `served` units of the lease go on the meter; they are negative after refunds. A negative part
  /// of the price is given back. The positive parts are lent if each is at most a quarter of what
  /// its counters have free, and the receipt says `refused` if they are not. `done` is called as by
  /// `charge_async`, and a later call from this thread sees the step.
  virtual void exchange(const Charge& terms, Units served, Callback done) noexcept = 0;

  /// A usage history on the same server, or null if it can hold none. It does not connect.
  virtual std::shared_ptr<HistoryStore> open_history() const { return nullptr; }
};

}  // namespace tilegate::detail
