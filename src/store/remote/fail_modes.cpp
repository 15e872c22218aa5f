#include "store/remote/fail_modes.hpp"

namespace tilegate::remote {
namespace {

/// In a degraded receipt's token: the local counters were charged.
constexpr std::uint64_t kLocalBit = Backlog::kTokenBits + 1;

/// Only the journal bills, so the local counters get no meter.
Charge unmetered(Charge charge) {
  charge.meter.reset();
  return charge;
}

/// Writes only on a change, so that threads do not contend for the cache line.
void set_flag(std::atomic<bool>& flag, bool value) {
  if (flag != value) flag = value;
}

}  // namespace

FailModes::FailModes(detail::FallibleStore& inner, const FailModeOptions& options)
    : shared_local_(options.local),
      backlog_(std::make_shared<Backlog>(
          inner,
          options.journal ? options.journal : JournalRegion::in_memory(options.journal_capacity),
          options.upkeep)),
      breaker_(backlog_->region()) {}

bool FailModes::answer(const Charge& charge, Receipt& receipt) {
  if (breaker_.allows_call(charge.now)) return false;
  decide_without_store(charge, receipt);
  return true;
}

void FailModes::amend(const Charge& charge, Receipt& receipt) {
  breaker_.record(receipt, charge.now);
  set_flag(store_answers_, decided(receipt) && !receipt.degraded);
  set_flag(flushed_, false);
  if (!decided(receipt)) {
    decide_without_store(charge, receipt);
  } else if (receipt.degraded && charge.intent != Intent::read) {
    ++degraded_;
    receipt.deferred = true;
    backlog_->add(charge, receipt);
  }
  backlog_->wake(charge.now);
}

bool FailModes::refund(const Charge& charge, const Receipt& receipt, const Refund& back) {
  set_flag(flushed_, false);
  if (!receipt.degraded) {
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      backlog_->refund_counted({charge, receipt, i}, back);
    }
    return true;
  }
  if ((receipt.token & kLocalBit) != 0) local().refund(unmetered(charge), receipt, back);
  backlog_->refund_added(charge, receipt, back);
  return true;
}

void FailModes::report(StoreActivity& activity) {
  backlog_->report(activity);
  activity.degraded_charges += degraded_;
}

void FailModes::write_log(const LogSink& log) {
  backlog_->write_log(log);
  if (shared_local_) shared_local_->write_log(log);
}

void FailModes::flush() {
  flushed_ = true;
  const JournalRegion& region = backlog_->region();
  // While the store is down, a journal file is left for a later process to write back.
  backlog_->flush(store_answers_ || !region.shared() || region.was_removed());
}

void FailModes::close() noexcept {
  // The host may have counted what its last flush left as lost, so that is not sent after all.
  if (!flushed_) completes([&] { flush(); });
  backlog_->close();
}

CounterStore& FailModes::local() {
  if (shared_local_) return *shared_local_;
  return own_local_.get(
      [] { return std::make_shared<MemoryStore>(MemoryStoreOptions{1 << 20, 1 << 18}); });
}

void FailModes::decide_without_store(const Charge& charge, Receipt& receipt) {
  receipt.degraded = true;
  if (charge.intent == Intent::read) return;
  const bool sent = receipt.status == ChargeStatus::unknown;
  if (sent) backlog_->count_as_unknown(charge.meter ? charge.price.quota : 0);
  if (charge.intent == Intent::record) return;
  ++degraded_;
  if (charge.on_failure == FailMode::local) completes([&] { decide_locally(charge, receipt); });
  receipt.deferred = true;
  // What was sent is not kept, for the store may have counted it.
  if (sent || charge.on_failure == FailMode::closed) return;
  if (!decided(receipt)) receipt.status = ChargeStatus::charged;
  backlog_->add(charge, receipt);
}

/// Leaves the receipt alone if the local counters fail too, so the request is served.
void FailModes::decide_locally(const Charge& charge, Receipt& receipt) {
  const Receipt own = local().charge(unmetered(charge));
  if (!decided(own)) return;
  receipt = own;
  receipt.degraded = true;
  receipt.token = own.status == ChargeStatus::charged ? kLocalBit : 0;
}

}  // namespace tilegate::remote
