#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "store/redis/job.hpp"
#include "store/redis/router.hpp"

namespace tilegate::redis {

/// One process's connections, and the question of which thread runs them. Thread-safe.
///
/// A blocking caller that is alone runs the loop itself, which saves two switches of thread and
/// leaves a single-threaded host single-threaded. The client's own thread starts when calls
/// overlap, for a callback or a refund, or to look for a lost server.
class Client : public std::enable_shared_from_this<Client> {
 public:
  explicit Client(const Options& options);

  JobContext& context() { return context_; }

  /// Hands over a job. If there is no room or no thread for it, it ends here as unavailable.
  void post(const JobPtr& job);
  /// The same for a caller that is going to wait, and so may as well do the work.
  void run_or_post(const JobPtr& job);
  /// Returns when the jobs in hand have ended, each by its deadline, unless a callback calls it.
  void stop();

 private:
  enum class Runner : std::uint8_t { nobody, caller, own_thread };

  bool accept(const JobPtr& job);
  void run_alone(const JobPtr& job);
  bool has_company();
  bool start_own_thread();  ///< Needs the mutex.
  void work();
  void turn(bool waits, std::vector<JobPtr>& arrivals);

  JobContext context_;
  EventLoop loop_;
  Router router_;  ///< Only for the runner.

  std::mutex mutex_;
  std::condition_variable needed_;
  std::vector<JobPtr> inbox_;
  Runner runner_ = Runner::nobody;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace tilegate::redis
