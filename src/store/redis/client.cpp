#include "store/redis/client.hpp"

#include <exception>
#include <utility>

#include "store/process.hpp"

namespace tilegate::redis {

Client::Client(const Options& options) : context_(options), router_(loop_, context_.options) {}

void Client::post(const JobPtr& job) {
  if (!accept(job)) job->abandon();
}

bool Client::accept(const JobPtr& job) {
  if (context_.unfinished > context_.options.max_pending) return false;
  std::unique_lock lock(mutex_);
  if (stopping_ || !start_own_thread()) return false;
  inbox_.push_back(job);
  if (inbox_.size() > 1) return true;  // Whoever came first has woken the runner.
  const bool idle = runner_ == Runner::nobody;
  if (idle) runner_ = Runner::own_thread;
  lock.unlock();
  idle ? needed_.notify_one() : loop_.wake();
  return true;
}

void Client::run_or_post(const JobPtr& job) {
  std::unique_lock lock(mutex_);
  const bool alone = runner_ == Runner::nobody;
  const bool in_callback = thread_.get_id() == std::this_thread::get_id();
  if (alone) runner_ = Runner::caller;
  lock.unlock();

  if (alone) {
    run_alone(job);
  } else if (in_callback) {
    job->abandon();  // It would wait for itself.
  } else {
    post(job);
  }
}

void Client::run_alone(const JobPtr& job) {
  try {
    // First, so that nothing is sent on a connection that was closed while nobody was looking.
    loop_.poll();
    router_.flush();
    router_.submit(job);
    router_.flush();
    while (!job->finished() && !has_company()) {
      loop_.run_one();
      router_.flush();
    }
  } catch (const std::exception&) {
    job->abandon();
  }
  const std::lock_guard lock(mutex_);
  const bool goes_on = (!inbox_.empty() || router_.busy()) && start_own_thread();
  runner_ = goes_on ? Runner::own_thread : Runner::nobody;
  if (goes_on) needed_.notify_one();
}

bool Client::has_company() {
  const std::lock_guard lock(mutex_);
  return !inbox_.empty();
}

bool Client::start_own_thread() {
  try {
    if (!thread_.joinable()) {
      thread_ = detail::start_quiet_thread([self = shared_from_this()] { self->work(); });
    }
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void Client::work() {
  std::vector<JobPtr> arrivals;
  std::unique_lock lock(mutex_);
  while (true) {
    needed_.wait(lock, [&] { return runner_ == Runner::own_thread || stopping_; });
    if (inbox_.empty() && stopping_ && !router_.has_jobs()) return;
    if (inbox_.empty() && !router_.busy()) {
      runner_ = Runner::nobody;
      continue;
    }
    const bool waits = inbox_.empty();
    lock.unlock();
    try {
      turn(waits, arrivals);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // Out of memory. A job that was dropped ends with its deadline, or with its last owner.
    }
    arrivals.clear();
    lock.lock();
  }
}

void Client::turn(bool waits, std::vector<JobPtr>& arrivals) {
  if (waits) loop_.run_one();
  loop_.poll();
  {
    const std::lock_guard lock(mutex_);
    arrivals.swap(inbox_);
  }
  for (const JobPtr& job : arrivals) router_.submit(job);
  router_.flush();
}

void Client::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!thread.joinable()) return;
  needed_.notify_one();
  loop_.wake();
  thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

}  // namespace tilegate::redis
