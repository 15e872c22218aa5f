#include "pool/dispatcher.hpp"

#include <algorithm>

#include "store/process.hpp"

namespace tilegate::pool {
namespace {

constexpr Micros kNever = INT64_MAX;

}  // namespace

Dispatcher::Dispatcher(std::shared_ptr<PoolsFile> file, std::shared_ptr<const Clock> clock,
                       detail::UpkeepBy driver)
    : file_(std::move(file)),
      clock_(std::move(clock)),
      driver_(driver),
      thread_(driver, [this] { return run_thread(); }) {}

/// Returns the locked scheduler once it has this process as a member, with all its tickets.
Scheduler* Dispatcher::attend(const PoolsFile::Lock& lock, Micros now) {
  Scheduler* const scheduler = lock.scheduler();
  if (scheduler != nullptr && lock.generation() == generation_ && scheduler->renew(member_, now)) {
    scheduler->maintain(now);
    return scheduler;
  }
  // This process was idle or frozen for long, or another has died with the lock.
  const std::optional<MemberId> joined = scheduler != nullptr ? scheduler->join(now) : std::nullopt;
  member_ = joined.value_or(MemberId());
  generation_ = lock.generation();
  if (!joined) return nullptr;
  for (const auto& [id, wait] : waits_) {
    wait->ticket_ = scheduler->add(member_.index, id, wait->job_, now);
    if (wait->ticket_ == 0 || wait->state_ != TicketState::running) continue;
    scheduler->restore(wait->ticket_, wait->started_);
  }
  scheduler->maintain(now);
  // Each asks for its slot again at its timer, since ending a wait here would need a callback.
  for (const auto& [id, wait] : waits_) {
    if (wait->state_ != TicketState::queued) continue;
    wait->state_ = TicketState::delayed;
    set_timer(*wait, 0);
  }
  wake_thread();  // It sleeps on the old member's signal.
  return scheduler;
}

void Dispatcher::begin(const std::shared_ptr<Wait>& wait) noexcept {
  const Micros now = clock_->now().monotonic;
  std::optional<Ending> ending;
  {
    const detail::MutexLock lock(mutex_);
    ending = admit(wait, now);
  }
  if (ending) wait->on_end(*ending, now);
}

std::optional<Ending> Dispatcher::admit(const std::shared_ptr<Wait>& wait, Micros now) {
  const bool is_delayed = wait->not_before_ > now;
  wait->queued_at_.reset();
  if (std::exchange(wait->is_cancelled_, false)) return Ending::cancelled;
  if (!is_delayed && !wait->wants_slot_) return Ending::ready;
  const Ending refusal = is_delayed ? Ending::no_room : Ending::no_slot;
  if (is_closed_ || !ensure_thread()) return refusal;

  const PoolsFile::Lock lock(*file_, now);
  Scheduler* const scheduler = attend(lock, now);
  if (scheduler == nullptr) return refusal;
  wait->id_ = ++last_id_;
  wait->state_ = TicketState::delayed;
  wait->due_ = kNever;
  const bool is_listed = detail::completes([&] {
    mutex_.assume_held();
    timers_.emplace(kNever, wait->id_);
    waits_.emplace(wait->id_, wait);
  });
  wait->ticket_ = is_listed ? scheduler->add(member_.index, wait->id_, wait->job_, now) : 0;
  if (wait->ticket_ == 0 || (is_delayed && !scheduler->may_wait(wait->ticket_, wait->workers_))) {
    return end(*wait, refusal, scheduler, now);
  }
  if (!is_delayed) return ask_for_slot(*wait, scheduler, now, wait->workers_);
  set_timer(*wait, wait->not_before_);
  return std::nullopt;
}

std::optional<Ending> Dispatcher::ask_for_slot(Wait& wait, Scheduler* scheduler, Micros now,
                                               std::optional<std::uint32_t> workers) {
  if (!wait.wants_slot_) return end(wait, Ending::ready, scheduler, now);
  if (scheduler == nullptr || wait.ticket_ == 0) return end(wait, Ending::no_slot, scheduler, now);
  scheduler->enqueue(wait.ticket_, now, workers);
  if (scheduler->state(wait.ticket_) != TicketState::queued) {
    return follow_ticket(wait, *scheduler, now);
  }
  if (!wait.queued_at_) wait.queued_at_ = now;
  const Micros due = std::min(*wait.queued_at_ + wait.max_queue_time_, wait.deadline_);
  if (due <= now) return end(wait, Ending::no_slot, scheduler, now);
  wait.state_ = TicketState::queued;
  set_timer(wait, due);
  return std::nullopt;
}

/// For a wait whose ticket has started, been dropped or expired.
std::optional<Ending> Dispatcher::follow_ticket(Wait& wait, Scheduler& scheduler, Micros now) {
  if (scheduler.state(wait.ticket_) == TicketState::running) {
    wait.state_ = TicketState::running;
    wait.started_ = now;
    set_timer(wait, kNever);
    return Ending::ready;
  }
  if (wait.state_ != TicketState::running) return end(wait, Ending::no_slot, &scheduler, now);
  wait.on_expiry();
  end(wait, Ending::ready, &scheduler, now);
  return std::nullopt;
}

/// Forgets a wait, which the caller keeps alive, and returns `ending`.
Ending Dispatcher::end(Wait& wait, Ending ending, Scheduler* scheduler, Micros now,
                       bool was_rendered) {
  if (scheduler != nullptr && wait.ticket_ != 0) scheduler->remove(wait.ticket_, now, was_rendered);
  if (scheduler != nullptr && ending == Ending::no_slot) {
    wait.time_to_drain_ = scheduler->load(wait.job_.pool.key, now).time_to_drain;
  }
  timers_.erase({wait.due_, wait.id_});
  wait.state_ = TicketState::unused;
  wait.ticket_ = 0;
  waits_.erase(std::exchange(wait.id_, 0));
  return ending;
}

void Dispatcher::cancel(Wait& wait) noexcept {
  if (is_in_forked_child()) return;
  const Micros now = clock_->now().monotonic;
  {
    const detail::MutexLock held(mutex_);
    wait.is_cancelled_ = wait.id_ == 0;
    if (wait.id_ == 0 || wait.state_ == TicketState::running) return;
    const PoolsFile::Lock lock(*file_, now);
    end(wait, Ending::cancelled, attend(lock, now), now);
  }
  wait.on_end(Ending::cancelled, now);
}

void Dispatcher::release(Wait& wait, bool was_rendered) noexcept {
  if (is_in_forked_child()) return;  // The slot is the parent's.
  const Micros now = clock_->now().monotonic;
  const detail::MutexLock held(mutex_);
  if (wait.state_ != TicketState::running) return;
  const PoolsFile::Lock lock(*file_, now);
  end(wait, Ending::ready, attend(lock, now), now, was_rendered);
}

void Dispatcher::with_scheduler(absl::FunctionRef<void(Scheduler&, Micros)> use) noexcept {
  const Micros now = clock_->now().monotonic;
  const detail::MutexLock held(mutex_);
  const PoolsFile::Lock lock(*file_, now);
  if (Scheduler* const scheduler = attend(lock, now)) use(*scheduler, now);
}

void Dispatcher::set_timer(Wait& wait, Micros due) {
  auto node = timers_.extract({wait.due_, wait.id_});  // Reusing it cannot fail.
  node.value().first = wait.due_ = due;
  timers_.insert(std::move(node));
  if (due < thread_wakes_at_) wake_thread();
}

/// Deals with one piece of news or one timer. None if nothing is due.
std::optional<Dispatcher::Ended> Dispatcher::step(Micros now) {
  const detail::MutexLock held(mutex_);
  if (waits_.empty()) return std::nullopt;
  const PoolsFile::Lock lock(*file_, now);
  Scheduler* const scheduler = attend(lock, now);
  if (const Index ticket = scheduler != nullptr ? scheduler->take_news(member_.index) : 0) {
    const std::shared_ptr<Wait> wait = waits_.find(scheduler->tag(ticket))->second;
    return Ended{wait, follow_ticket(*wait, *scheduler, now)};
  }
  const auto [due, id] = *timers_.begin();
  if (due == kNever || (due > now && !is_closed_)) return std::nullopt;
  const std::shared_ptr<Wait> wait = waits_.find(id)->second;
  if (wait->state_ == TicketState::delayed && !is_closed_) {
    return Ended{wait, ask_for_slot(*wait, scheduler, now, std::nullopt)};
  }
  return Ended{wait, end(*wait, Ending::no_slot, scheduler, now)};
}

std::optional<Micros> Dispatcher::run_due() noexcept {
  Micros now = 0;
  while (const std::optional<Ended> ended = step(now = clock_->now().monotonic)) {
    if (ended->ending) ended->wait->on_end(*ended->ending, now);
  }
  const detail::MutexLock lock(mutex_);
  return next_due(now);
}

std::optional<Micros> Dispatcher::next_due(Micros now) const {
  if (waits_.empty() || is_closed_) return std::nullopt;
  return std::min(timers_.begin()->first, now + kHeartbeat);
}

bool Dispatcher::ensure_thread() {
  if (driver_ == detail::UpkeepBy::host || thread_is_busy_) return true;
  thread_.schedule();
  return thread_is_busy_ = thread_.has_thread();
}

void Dispatcher::wake_thread() {
  thread_wakes_at_ = 0;
  if (WakeSignal* const signal = std::exchange(thread_signal_, nullptr)) signal->wake();
}

detail::Deadline Dispatcher::run_thread() {
  WakeSignal* signal = nullptr;
  {
    const detail::MutexLock lock(mutex_);
    signal = thread_signal_ = &file_->signal_of(member_.index);
    thread_wakes_at_ = 0;  // It is awake, and looks at the timers before it sleeps.
  }
  const std::uint32_t seen = signal->value();  // Before the news is read, so that none is missed.
  run_due();
  const Micros now = clock_->now().monotonic;
  Micros timeout = 0;
  {
    const detail::MutexLock lock(mutex_);
    const std::optional<Micros> due = next_due(now);
    thread_is_busy_ = due.has_value();
    if (!due) return detail::BackgroundTask::kIdle;
    if (thread_signal_ == signal) timeout = (thread_wakes_at_ = *due) - now;
  }
  if (timeout > 0) signal->sleep(seen, timeout);
  return detail::SteadyClock::now();
}

void Dispatcher::close() noexcept {
  {
    const detail::MutexLock lock(mutex_);
    is_closed_ = true;
    wake_thread();
  }
  thread_.stop();
  run_due();
  const detail::MutexLock held(mutex_);
  if (member_.index == 0 || !waits_.empty()) return;
  const Micros now = clock_->now().monotonic;
  const PoolsFile::Lock lock(*file_, now);
  if (Scheduler* const scheduler = attend(lock, now)) scheduler->leave(member_.index, now);
}

}  // namespace tilegate::pool
