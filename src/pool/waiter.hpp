#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <optional>

#include "pool/dispatcher.hpp"
#include "store/log_queue.hpp"
#include "tilegate/queue.hpp"

namespace tilegate::pool {

/// What the waiters of one queue share in one process. They may outlive the queue.
struct ProcessQueue {
  ProcessQueue(std::shared_ptr<PoolsFile> file, std::shared_ptr<const Clock> clock,
               detail::UpkeepBy driver)
      : dispatcher(std::move(file), std::move(clock), driver) {}

  detail::LogQueue log;
  std::atomic<std::uint64_t> waiting_units{0};
  Dispatcher dispatcher;
};

}  // namespace tilegate::pool

namespace tilegate::detail {

/// The stage between the charge and the host's work. It keeps an admission while that waits. An
/// admission that has a pool then keeps it in turn, until it finishes.
class Waiter final : public QueueEntry,
                     public pool::Wait,
                     public std::enable_shared_from_this<Waiter> {
 public:
  /// May throw if memory runs out.
  using FindQueue = absl::FunctionRef<std::shared_ptr<pool::ProcessQueue>()>;

  /// As `Queue::complete`.
  static WaitHandle complete(const GateCore& gate, Admission&& admission, const Inquiry& inquiry,
                             const WaitOptions& options, FindQueue find_queue,
                             Queue::Callback done) noexcept;
  /// As `Queue::wait_for_slot`.
  static WaitHandle wait_for_slot(Admission&& admission, const WaitOptions& options,
                                  Queue::Callback done) noexcept;

  Waiter(std::shared_ptr<pool::ProcessQueue> queue, const GateCore& gate,
         const DecisionState& state, const Inquiry& inquiry);

  void cancel() noexcept { queue_->dispatcher.cancel(*this); }

  bool needs_slot() const noexcept override { return !held_since_; }
  void announce(const Admission& admission) noexcept override;
  void release_slot(const Admission& admission) noexcept override;
  void on_end(pool::Ending ending, Micros now) noexcept override;
  void on_expiry() noexcept override;

 private:
  static void refuse(Admission& admission, pool::Ending ending, Micros retry_after);

  WaitHandle keep(Admission&& admission, const WaitOptions& options, Micros now,
                  Queue::Callback done);
  void begin(Micros not_before);
  void hand_over();

  const std::shared_ptr<pool::ProcessQueue> queue_;
  const std::shared_ptr<const void> policy_anchor_;
  const ResolvedPool* const pool_;  // Null if the request has none.
  // Empty unless the gate has observers.
  Observers observers_;
  std::optional<KeptCall> call_;

  // While it waits.
  std::optional<Admission> admission_;
  Queue::Callback done_;
  std::shared_ptr<Waiter> self_;  // Until a remote store has answered.
  bool defers_slot_ = false;
  std::uint64_t units_ = 0;

  bool is_announced_ = false;
  std::optional<Micros> held_since_;
};

}  // namespace tilegate::detail
