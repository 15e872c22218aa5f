#pragma once

// Lets requests wait for their buckets and for a slot of their pool. Needs `tilegate::tilegate`.
// `http::Filter` has a queue of its own; this is for a host that calls a `Gate` itself.
//
//   Admission admission = queue.admit_or_wait(gate, caller, "maps", request);
//   if (!admission.allowed()) return refuse(admission);
//   ...render...
//   admission.finish();  // Frees the slot, as its destructor would.

#include <absl/status/status.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/gate.hpp"

namespace tilegate {

/// What the host adds to the policy's rules for one request. Members may be added at the end.
struct WaitOptions {
  /// The longest wait in microseconds, for bucket and slot together. It only shortens the policy's.
  Micros max_wait = kLongestWait;
  /// Waits for the buckets alone. A host with a cache looks there next, and calls `wait_for_slot`
  /// on a miss. Observers hear of the decision then, or when it is settled or finishes.
  bool defer_slot = false;
  /// For a host in which a waiting request occupies a thread or a process: how many of those it
  /// has. One caller may then occupy about three quarters of what the others leave, and is refused
  /// beyond that. 0 for an event loop.
  std::size_t workers = 0;
  /// For the blocking calls, which ask it ten times a second. True cancels the wait. It must not
  /// throw.
  std::function<bool()> client_disconnected = {};
};

/// Refers to a wait. Dropping it does not cancel the wait. Thread-safe, and it may outlive the
/// queue.
class WaitHandle {
 public:
  WaitHandle() = default;

  /// Ends the wait with the outcome `cancelled`, and gives back its charge. The callback runs
  /// before this returns, unless a remote store has yet to answer. If the wait has just ended, the
  /// callback gets its admission as usual, and the host settles that as a failure with no work.
  /// Never blocks.
  void cancel() const noexcept;

 private:
  friend class detail::Waiter;

  explicit WaitHandle(std::weak_ptr<detail::Waiter> waiter) : waiter_(std::move(waiter)) {}

  std::weak_ptr<detail::Waiter> waiter_;
};

/// Members may be added at the end.
struct QueueOptions {
  /// The file through which the processes of a machine share pools, usually the store's
  /// `pools_file()`. It is created empty, and grows when it is first needed. With none, each
  /// process has the slots for itself.
  std::string pools_file = {};
  /// Makes `prepare` refuse a policy that has pools, if there is no `pools_file`.
  bool several_processes = false;
  /// It must be that of the gates. Default: the system's.
  std::shared_ptr<const Clock> clock = {};
  /// Whether each process starts a thread at its first wait. If not, the host calls `run_due` and
  /// uses no blocking call. That is for tests and simulations.
  bool start_thread = true;
};

/// How a pool stands, over all processes. Members may be added.
struct PoolStatus {
  std::string name;
  std::int64_t slots = 0;
  std::int64_t slots_in_use = 0;
  std::int64_t queue_length = 0;
  Micros oldest_hold = 0;           ///< For how long the oldest holder has had its slot.
  std::uint64_t expired_holds = 0;  ///< How many slots `max_hold` has freed.
};

/// Every call is thread-safe, and a decision never throws. It may be made before a `fork`, and may
/// serve several gates.
class Queue {
 public:
  using Callback = std::function<void(Admission)>;

  /// Opens the file, which blocks on the disk. `prepare` reports a failure.
  explicit Queue(QueueOptions options = {});
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  /// Closes it.
  ~Queue();

  /// Gets ready for a policy, so that no request has to. Blocks on the disk. Fails if the policy
  /// has pools and they cannot be shared as the options ask; its requests would then get the slots
  /// of a pool that is this process's own.
  absl::Status prepare(const Policy& policy);

  /// Gives the pools their new sizes now. Otherwise that happens with their next request, as it
  /// also does if the pools' lock, the only thing that this waits for, cannot be had.
  void resize_pools(const Policy& policy) noexcept;

  /// `Gate::admit`, but a request waits for its buckets and for a slot as the policy says. Blocks
  /// for that long. An allowed admission holds its slot until it finishes.
  [[nodiscard]] Admission admit_or_wait(const Gate& gate, const Caller& caller,
                                        std::string_view domain, const MapRequest& request,
                                        const WaitOptions& options = {}) noexcept;

  /// The same without blocking. It keeps no view of its arguments. `done` is called exactly once:
  /// before this returns, on the store's or the queue's thread, or by `cancel`. It must not throw,
  /// block or close the queue.
  WaitHandle admit_or_wait(const Gate& gate, const Caller& caller, std::string_view domain,
                           const MapRequest& request, const WaitOptions& options,
                           Callback done) noexcept;

  /// Gets a slot for an admission that `needs_slot`, and hands any other back at once. One that
  /// gets none comes back refused and is not billed. Blocks as `admit_or_wait` does.
  [[nodiscard]] static Admission wait_for_slot(Admission admission,
                                               const WaitOptions& options = {}) noexcept;
  /// The same without blocking.
  static WaitHandle wait_for_slot(Admission admission, const WaitOptions& options,
                                  Callback done) noexcept;

  /// Of each pool of the policy. Waits for nothing but the pools' lock.
  std::vector<PoolStatus> pools(const Policy& policy) const;

  /// Passes on what has happened since the last call that an operator should know of. Blocks only
  /// as `log` does.
  void write_log(const LogSink& log);

  /// Without `start_thread`: ends the waits that are due, and calls their callbacks. Call it after
  /// each admission finishes, and at the monotonic time that it returns, if any. Waits for
  /// nothing but the pools' lock.
  std::optional<Micros> run_due() noexcept;

  /// Refuses all requests that wait, and all that would have to later. Slots that are still held
  /// then count as free within a second. Waits for a callback that is running.
  void close() noexcept;

  // The rest is the library's own, and no part of the stable interface.

  /// The units that this process has charged for requests that still wait. If it dies, those are
  /// billed and never served. Never blocks.
  std::uint64_t waiting_units() const noexcept;

  /// `GateCore::complete` for a request that may wait.
  WaitHandle complete(const detail::GateCore& gate, Admission&& prepared,
                      const detail::Inquiry& inquiry, const WaitOptions& options,
                      Callback done) noexcept;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tilegate
