#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "store/process.hpp"
#include "store/remote/backlog.hpp"
#include "store/remote/circuit_breaker.hpp"
#include "store/remote/decorator.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::remote {

struct FailModeOptions {
  /// The counters for `FailMode::local`. Null gives each process its own, in memory.
  std::shared_ptr<CounterStore> local;
  /// Null gives each process a journal of its own, in memory, with `journal_capacity`.
  std::shared_ptr<JournalRegion> journal;
  std::uint32_t journal_capacity = kJournalCapacity;
  UpkeepBy upkeep = UpkeepBy::thread;
};

/// Decides by `Charge::on_failure` what `inner` cannot, keeps a journal of the units that this
/// serves and of the refunds that fail, and writes them back when `inner` returns.
///
/// `inner` must itself answer at once while it knows that it is down: only it can tell which of its
/// parts a charge needs. If it decides a charge but calls that `degraded`, it has not billed it.
class FailModes final : public Decorator {
 public:
  FailModes(detail::FallibleStore& inner, const FailModeOptions& options);

  Backlog& backlog() { return *backlog_; }

  bool answer(const Charge& charge, Receipt& receipt) override;
  void amend(const Charge& charge, Receipt& receipt) override;
  bool refund(const Charge& charge, const Receipt& receipt, const Refund& back) override;
  void upkeep(Instant now) override { backlog_->upkeep(now); }
  void report(StoreActivity& activity) override;
  void write_log(const LogSink& log) override;
  void flush() override;
  void close() noexcept override;

 private:
  CounterStore& local();
  void decide_without_store(const Charge& charge, Receipt& receipt);
  void decide_locally(const Charge& charge, Receipt& receipt);

  const std::shared_ptr<CounterStore> shared_local_;
  detail::PerProcess<MemoryStore> own_local_;
  const std::shared_ptr<Backlog> backlog_;
  CircuitBreaker breaker_;
  std::atomic<bool> store_answers_{false};
  std::atomic<bool> flushed_{false};  // And nothing has been charged or refunded since.
  std::atomic<std::uint64_t> degraded_{0};
};

}  // namespace tilegate::remote
