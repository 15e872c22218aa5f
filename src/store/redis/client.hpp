#pragma once

#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "store/mutex.hpp"
#include "store/redis/operation.hpp"
#include "store/redis/router.hpp"

namespace tilegate::redis {

/// One process's connections, and the choice of which thread runs them. Thread-safe.
///
/// A blocking caller that is alone runs the loop itself, which saves two switches of thread and
/// leaves a single-threaded host single-threaded. The client's own thread starts when calls
/// overlap, for a callback or a refund, or to look for a lost server.
class Client : public std::enable_shared_from_this<Client> {
 public:
  explicit Client(const Options& options);

  OperationContext& context() { return context_; }

  /// Hands over an operation. If there is no room or no thread for it, it ends here as unavailable.
  void post(const OperationPtr& operation);
  /// The same for a caller that is going to wait, and so may as well do the work.
  void run_or_post(const OperationPtr& operation);
  /// Returns when the operations in hand have ended, each by its deadline, unless a callback calls
  /// it.
  void stop();

 private:
  enum class Runner : std::uint8_t { nobody, caller, own_thread };

  bool accept(const OperationPtr& operation);
  void run_alone(const OperationPtr& operation);
  bool has_queued();
  bool start_own_thread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void work();
  void run_once(bool waits, std::vector<OperationPtr>& arrivals);

  OperationContext context_;
  EventLoop loop_;
  Router router_;  ///< Only for the runner.

  detail::Mutex mutex_;
  detail::CondVar needed_;
  std::vector<OperationPtr> inbox_ ABSL_GUARDED_BY(mutex_);
  Runner runner_ ABSL_GUARDED_BY(mutex_) = Runner::nobody;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tilegate::redis
