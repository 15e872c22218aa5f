#pragma once

#include <absl/status/statusor.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilegate/log.hpp"
#include "tilegate/store/charge.hpp"

namespace tilegate {

class StoreAdmin;

namespace detail {
class HistoryStore;
}

/// What a store has done to ride out outages and save round trips, for metrics. Units are
/// those of the meter. Counts are this process's own and only grow, unless they are called a
/// level. Members may be added.
struct StoreActivity {
  std::uint64_t degraded_charges = 0;  ///< Requests for which the store gave no answer.
  /// Charges, refunds, write-backs and lease reports that were sent and never answered.
  std::uint64_t unknown_charges = 0;
  std::uint64_t unknown_units = 0;    ///< Their units: the meters may be off by this much.
  std::uint64_t cached_refusals = 0;  ///< Requests refused from a remembered balance.

  std::uint64_t journal_entries = 0;  ///< A level: counters that wait to be written back.
  std::uint64_t journal_units = 0;    ///< A level: units that wait to be billed or refunded.
  std::uint64_t written_back_units = 0;
  std::uint64_t lost_entries = 0;  ///< Additions to a quota or meter that found the journal full.
  std::uint64_t lost_units = 0;    ///< Never billed or refunded, for want of room.

  std::uint64_t leases = 0;           ///< A level: leases held.
  std::uint64_t leased_units = 0;     ///< A level: units held and not yet spent.
  std::uint64_t leased_charges = 0;   ///< Requests paid from a lease.
  std::uint64_t lease_exchanges = 0;  ///< Calls that took, renewed or returned a lease.

  /// A level: units outside the journal that the meters have yet to get. They were paid from a
  /// lease, or are refunds on their way.
  std::uint64_t pending_units = 0;
  /// The journal is a file, which outlives this process. Its levels are then the same in all the
  /// processes that share it.
  bool journal_is_shared = false;
};

/// Where counters live. `tilegate/store/conformance.hpp` tests an implementation.
///
/// Every call is thread-safe, and none throws: a failure is a `ChargeStatus`. A store that may have
/// to wait has a deadline, and answers `unavailable` or `unknown` when it passes.
class CounterStore {
 public:
  using Callback = std::function<void(const Receipt&)>;

  virtual ~CounterStore() = default;

  /// Does what the charge's intent says to all of its counters as one step: no interleaving of
  /// calls overdraws a counter. Blocks until the deadline at most.
  virtual Receipt charge(const Charge& charge) noexcept = 0;

  /// The same without blocking. `done` is called exactly once, before this returns or later on
  /// the store's thread; it must not throw or block. The store copies what it needs of `charge`.
  virtual void charge_async(const Charge& charge, Callback done) noexcept {
    done(this->charge(charge));
  }

  /// A hint that a charge to this owner in this domain is about to come. A local store starts to
  /// load its counters while the gate reads the clock and prices. Must be all but free.
  virtual void anticipate(OwnerKind /*kind*/, Key /*owner*/, Key /*domain*/) const noexcept {}

  /// Whether `charge` may wait longer than an event loop can, as for a network, a disk or a
  /// database's lock. If so, write `charge_async`. If not, a gate's callback form calls `charge`
  /// directly.
  virtual bool may_wait() const noexcept { return true; }

  /// The most claims that it takes in one charge, up to `kMaxClaims`. It never gets more: a policy
  /// that needs more is refused for it. A store that wraps another passes on that one's number.
  virtual std::size_t max_claims() const noexcept { return kBasicClaims; }

  /// Gives back part of `charge`, which this store answered with `receipt`. Never waits for the
  /// network; a later call from this thread sees the refund. The library's stores keep a refund
  /// that fails in their journal.
  virtual void refund(const Charge& charge, const Receipt& receipt,
                      const Refund& refund) noexcept = 0;

  /// Starts the background work that is due: writing back what was served in an outage, and
  /// renewing or returning leases. A store does this on a thread of its own unless it was opened
  /// with `upkeep=host`; the host then calls this about ten times a second, with the time of its
  /// gate's clock. Never waits for the network.
  virtual void upkeep(Instant /*now*/) noexcept {}

  /// Sends what the meters have yet to get: the journal, and what was paid from leases. Call it
  /// before the process ends; `activity` then shows what is left. Blocks for a few seconds at most.
  virtual void flush_pending() noexcept {}

  /// Never waits for the network, but keep it off a request's path.
  virtual StoreActivity activity() const noexcept { return {}; }

  /// Passes on what has happened since the last call that an operator should know of, such as why
  /// charges fail. Never waits for the network, but keep it off a request's path.
  virtual void write_log(const LogSink& /*log*/) noexcept {}

  /// The store's reports, valid as long as the store; null if it has none.
  virtual StoreAdmin* admin() noexcept { return nullptr; }

  /// The file through which the processes that use this store share their pools; empty if there is
  /// none. `open_store` sets it. Set it only before other threads can see the store.
  const std::string& pools_file() const { return pools_file_; }
  void set_pools_file(std::string path) { pools_file_ = std::move(path); }

  /// Where the usage history is kept; null unless `open_store` was given `history=on`. The
  /// library's own, and no part of the stable interface.
  const std::shared_ptr<detail::HistoryStore>& history_store() const { return history_store_; }
  void set_history_store(std::shared_ptr<detail::HistoryStore> history) {
    history_store_ = std::move(history);
  }

 private:
  std::string pools_file_;
  std::shared_ptr<detail::HistoryStore> history_store_;
};

/// What one consumer was billed in one domain and month.
struct Usage {
  std::string consumer;  ///< Its `id`, or else its name.
  std::string domain;
  Units used = 0;
};

/// How much of a capacity is taken.
struct Occupancy {
  std::uint64_t used = 0;
  std::uint64_t capacity = 0;
};

/// From best to worst.
enum class Health : std::uint8_t { ok, warning, failure };

/// What one check of a store found, as `tilegate doctor` shows it.
struct HealthFinding {
  std::string check;  ///< A word for scripts, such as `eviction`.
  Health health = Health::ok;
  std::string detail;
  std::string remedy = {};  ///< Shown unless it is `ok`.
};

struct StoreHealth {
  std::optional<Occupancy> named;      ///< Entries of consumers and channels, if they are bounded.
  std::optional<Occupancy> anonymous;  ///< Entries of anonymous callers.
  bool shared = false;                 ///< Whether other processes see the same counters.
  std::vector<HealthFinding> findings = {};  ///< What only this kind of store can tell.
};

/// What operators ask of a store. Thread-safe, but slow: keep it off a request's path.
class StoreAdmin {
 public:
  virtual ~StoreAdmin() = default;

  /// The meters of a month, in no order. Blocks; fails if the store cannot be reached.
  virtual absl::StatusOr<std::vector<Usage>> usage(Month month) = 0;

  /// Blocks; fails if the store cannot be reached.
  virtual absl::StatusOr<StoreHealth> health() = 0;

  /// The same as `usage` for the consumer with this id; an unknown one has no rows. Write it if
  /// the store can find one consumer faster than it can list all.
  virtual absl::StatusOr<std::vector<Usage>> usage_of_consumer(Month month, const std::string& id) {
    absl::StatusOr<std::vector<Usage>> all = usage(month);
    if (!all.ok()) return all;
    const auto is_anothers = [&](const Usage& each) { return each.consumer != id; };
    all->erase(std::remove_if(all->begin(), all->end(), is_anothers), all->end());
    return all;
  }
};

}  // namespace tilegate
