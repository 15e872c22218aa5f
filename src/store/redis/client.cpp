#include "store/redis/client.hpp"

#include <exception>
#include <utility>

#include "store/process.hpp"

namespace tilegate::redis {

Client::Client(const Options& options) : context_(options), router_(loop_, context_.options) {}

void Client::post(const OperationPtr& operation) {
  if (!accept(operation)) operation->abandon();
}

bool Client::accept(const OperationPtr& operation) {
  if (context_.unfinished > context_.options.max_pending) return false;
  bool idle = false;
  {
    const detail::MutexLock lock(mutex_);
    if (stopping_ || !start_own_thread()) return false;
    inbox_.push_back(operation);
    if (inbox_.size() > 1) return true;  // Whoever came first has woken the runner.
    idle = runner_ == Runner::nobody;
    if (idle) runner_ = Runner::own_thread;
  }
  idle ? needed_.notify_all() : loop_.wake();
  return true;
}

void Client::run_or_post(const OperationPtr& operation) {
  mutex_.lock();
  const bool alone = runner_ == Runner::nobody;
  const bool in_callback = thread_.get_id() == std::this_thread::get_id();
  if (alone) runner_ = Runner::caller;
  mutex_.unlock();

  if (alone) {
    run_alone(operation);
  } else if (in_callback) {
    operation->abandon();  // It would wait for itself.
  } else {
    post(operation);
  }
}

void Client::run_alone(const OperationPtr& operation) {
  try {
    // First, so that nothing is sent on a connection that was closed while nobody was looking.
    loop_.poll();
    router_.flush();
    router_.submit(operation);
    router_.flush();
    while (!operation->finished() && !has_queued()) {
      loop_.run_one();
      router_.flush();
    }
  } catch (const std::exception&) {
    operation->abandon();
  }
  const detail::MutexLock lock(mutex_);
  const bool goes_on = (!inbox_.empty() || router_.busy()) && start_own_thread();
  runner_ = goes_on ? Runner::own_thread : Runner::nobody;
  if (goes_on) needed_.notify_all();
}

bool Client::has_queued() {
  const detail::MutexLock lock(mutex_);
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
  std::vector<OperationPtr> arrivals;
  const detail::MutexLock lock(mutex_);
  while (true) {
    while (runner_ != Runner::own_thread && !stopping_) needed_.wait(mutex_);
    if (inbox_.empty() && stopping_ && !router_.has_operations()) return;
    if (inbox_.empty() && !router_.busy()) {
      runner_ = Runner::nobody;
      continue;
    }
    const bool waits = inbox_.empty();
    mutex_.unlock();
    // If memory runs out, a dropped operation ends at its deadline or with its last owner.
    detail::completes([&] { run_once(waits, arrivals); });
    arrivals.clear();
    mutex_.lock();
  }
}

void Client::run_once(bool waits, std::vector<OperationPtr>& arrivals) {
  if (waits) loop_.run_one();
  loop_.poll();
  {
    const detail::MutexLock lock(mutex_);
    arrivals.swap(inbox_);
  }
  for (const OperationPtr& operation : arrivals) router_.submit(operation);
  router_.flush();
}

void Client::stop() {
  mutex_.lock();
  stopping_ = true;
  std::thread thread = std::move(thread_);
  mutex_.unlock();
  if (!thread.joinable()) return;
  needed_.notify_all();
  loop_.wake();
  thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

}  // namespace tilegate::redis
