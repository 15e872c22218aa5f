#include "tilegate/queue.hpp"

#include <fcntl.h>

#include <new>

#include "pool/blocking.hpp"
#include "pool/waiter.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate {

struct Queue::State {
  explicit State(QueueOptions given) : options(std::move(given)) {
    if (!options.clock) options.clock = std::make_shared<SystemClock>();
    if (options.pools_file.empty()) return;
    // Even for a policy without pools: a reload may add some after the host has given up its
    // rights.
    file = detail::Descriptor(open(options.pools_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0660));
    if (!file) opening = detail::file_failure("open the pools file", options.pools_file);
  }

  /// Null without a `pools_file`.
  absl::StatusOr<std::shared_ptr<pool::PoolsFile>> shared_pools() {
    if (!opening.ok()) return opening;
    const detail::ForkSafeLock::Holder held(mapping_lock);
    if (file && !is_mapped) {
      auto result = pool::PoolsFile::map(file, options.pools_file);
      if (!result.ok()) return result.status();
      new (&mapped) auto(*std::move(result));  // A child that is forked meanwhile writes it again.
      is_mapped = true;
    }
    return mapped;
  }

  const std::shared_ptr<pool::ProcessQueue>& this_process() {
    return process.share([this] {
      const auto shared = shared_pools();
      auto queue = std::make_shared<pool::ProcessQueue>(
          shared.ok() && *shared ? *shared : pool::PoolsFile::in_memory(), options.clock,
          options.start_thread ? detail::UpkeepBy::thread : detail::UpkeepBy::host);
      if (!shared.ok()) {
        queue->log.add(LogLevel::warning,
                       "This process counts its waiting requests and slots alone: " +
                           std::string(detail::from_absl(shared.status().message())));
      }
      if (is_closed) queue->dispatcher.close();
      return queue;
    });
  }

  QueueOptions options;
  detail::Descriptor file;
  absl::Status opening;
  std::atomic<bool> is_closed{false};

  detail::ForkSafeLock mapping_lock;
  std::atomic<bool> is_mapped{false};
  std::shared_ptr<pool::PoolsFile> mapped;

  /// Empty until a request of this process has had to wait.
  detail::PerProcess<pool::ProcessQueue> process;
};

void WaitHandle::cancel() const noexcept {
  if (const std::shared_ptr<detail::Waiter> waiter = waiter_.lock()) waiter->cancel();
}

Queue::Queue(QueueOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Queue::~Queue() { close(); }

absl::Status Queue::prepare(const Policy& policy) {
  if (!policy.compiled().has_waits) return absl::OkStatus();
  const auto shared = state_->shared_pools();
  if (policy.compiled().pools.empty()) return absl::OkStatus();
  if (!shared.ok() || *shared || !state_->options.several_processes) return shared.status();
  return absl::FailedPreconditionError(
      "the policy has `pools`, and this host's processes have no file in which to share them; add "
      "the option pools=PATH to the store's URL, as in redis://HOST?pools=/run/tilegate.pools, or "
      "use a `file:` store");
}

void Queue::resize_pools(const Policy& policy) noexcept {
  pool::ProcessQueue* const queue = state_->process.find();
  if (queue == nullptr) return;
  queue->dispatcher.with_scheduler([&](pool::Scheduler& scheduler, Micros now) {
    for (const detail::ResolvedPool& each : policy.compiled().pools) {
      scheduler.configure(pool::limits_of(each, now), now);
    }
  });
}

WaitHandle Queue::complete(const detail::GateCore& gate, Admission&& prepared,
                           const detail::Inquiry& inquiry, const WaitOptions& options,
                           Callback done) noexcept {
  return detail::Waiter::complete(
      gate, std::move(prepared), inquiry, options, [this] { return state_->this_process(); },
      std::move(done));
}

WaitHandle Queue::admit_or_wait(const Gate& gate, const Caller& caller, std::string_view domain,
                                const MapRequest& request, const WaitOptions& options,
                                Callback done) noexcept {
  const detail::GateCore& core = gate.core();
  detail::GateCore::Held held = core.snapshot();
  detail::Inquiry inquiry = {caller, held->policy->compiled().find_domain(domain), &request};
  return complete(core, core.prepare(std::move(held), inquiry), inquiry, options, std::move(done));
}

Admission Queue::admit_or_wait(const Gate& gate, const Caller& caller, std::string_view domain,
                               const MapRequest& request, const WaitOptions& options) noexcept {
  return pool::block_on<Admission>(options, [&](Callback done) {
    return admit_or_wait(gate, caller, domain, request, options, std::move(done));
  });
}

WaitHandle Queue::wait_for_slot(Admission admission, const WaitOptions& options,
                                Callback done) noexcept {
  return detail::Waiter::wait_for_slot(std::move(admission), options, std::move(done));
}

Admission Queue::wait_for_slot(Admission admission, const WaitOptions& options) noexcept {
  return pool::block_on<Admission>(options, [&](Callback done) {
    return wait_for_slot(std::move(admission), options, std::move(done));
  });
}

std::vector<PoolStatus> Queue::pools(const Policy& policy) const {
  const std::vector<detail::ResolvedPool>& defined = policy.compiled().pools;
  std::vector<PoolStatus> found;
  found.reserve(defined.size());
  for (const auto& each : defined) found.push_back({each.definition->name, each.definition->slots});
  if (defined.empty()) return found;
  state_->this_process()->dispatcher.with_scheduler([&](pool::Scheduler& scheduler, Micros now) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      const pool::PoolLoad load = scheduler.load(defined[i].key.low, now);
      found[i].slots_in_use = load.running;
      found[i].queue_length = load.queued;
      found[i].oldest_hold = load.oldest_hold;
      found[i].expired_holds = load.expired;
    }
  });
  return found;
}

std::uint64_t Queue::waiting_units() const noexcept {
  const pool::ProcessQueue* const queue = state_->process.find();
  return queue != nullptr ? queue->waiting_units.load() : 0;
}

void Queue::write_log(const LogSink& log) {
  if (pool::ProcessQueue* const queue = state_->process.find()) queue->log.write_to(log);
}

std::optional<Micros> Queue::run_due() noexcept {
  pool::ProcessQueue* const queue = state_->process.find();
  return queue != nullptr ? queue->dispatcher.run_due() : std::nullopt;
}

void Queue::close() noexcept {
  if (state_->is_closed.exchange(true)) return;
  if (pool::ProcessQueue* const queue = state_->process.find()) queue->dispatcher.close();
}

}  // namespace tilegate
