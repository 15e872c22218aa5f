#include "store/remote/write_back.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "store/credit.hpp"
#include "store/remote/charges.hpp"
#include "store/remote/decorator.hpp"

namespace tilegate::remote {
namespace {

constexpr std::size_t kEntriesInBatch = 256;
constexpr Micros kPauseBetweenProbes = kSecond / 2;

}  // namespace

void send_entry(detail::FallibleStore& store, const JournalEntry& entry, Units units, Instant now,
                CounterStore::Callback done) {
  Charge record;
  if (!completes([&] { record = entry.record(std::abs(units), now); })) {
    return done(Receipt(ChargeStatus::unavailable));
  }
  if (units > 0) return store.charge_async(record, std::move(done));
  const Refund back = {now, 0, -units, record.meter ? -units : 0};
  store.refund_async(record, detail::periods_to_credit(record), back, std::move(done));
}

WriteBack::~WriteBack() {
  for (const Journal::Taken& taken : counted_) journal_.forget(taken);
  for (const Journal::Taken& taken : counted_earlier_) journal_.forget(taken);
}

bool WriteBack::step(Instant now) {
  forget_counted(now);
  if (calls_.any()) return true;
  if (!journal_.may_hold_units()) {
    phase_ = Phase::probe;
    return false;
  }
  if (phase_ == Phase::pause && time_between(last_sent_, now.monotonic) >= kPauseBetweenProbes) {
    phase_ = Phase::probe;
  }
  advance(now);
  return true;
}

void WriteBack::drain(Instant now, detail::Deadline deadline) {
  if (!calls_.wait(deadline)) return;
  // The store may be back while its client still pauses between attempts to reconnect. That is
  // worth waiting for if the units would be lost, but not in a process that serves a single
  // request.
  const bool persists = !journal_.region().shared() &&
                        detail::SteadyClock::now() - created_ > std::chrono::seconds(1);
  phase_ = Phase::probe;
  while (journal_.may_hold_units() && detail::SteadyClock::now() < deadline) {
    if (phase_ == Phase::pause) {
      if (!persists) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      phase_ = Phase::probe;
    }
    advance(now);
    if (!calls_.wait(deadline)) return;
  }
}

void WriteBack::advance(Instant now) {
  const Phase phase = phase_;
  if (phase == Phase::pause) return;
  last_sent_ = now.monotonic;
  phase == Phase::probe ? probe(now) : send_batch(now);
}

void WriteBack::probe(Instant now) {
  const Counters unlimited;
  Claim claim;
  claim.owner = Owner::overflow();
  claim.counters = &unlimited;
  Charge read = single_claim_charge(claim, "", std::nullopt);
  read.now = now;
  read.intent = Intent::read;
  calls_.charge(store_, read, shared_from_this(), [this](const Receipt& receipt) {
    phase_ = decided(receipt) ? Phase::send : Phase::pause;
  });
}

void WriteBack::send_batch(Instant now) {
  const Journal::Batch batch = journal_.take(kEntriesInBatch, now.unix_seconds());
  for (const Journal::Taken& taken : batch.in_doubt) count_as_unknown(taken);
  if (batch.taken.empty()) phase_ = Phase::pause;
  for (const Journal::Taken& taken : batch.taken) {
    calls_.call(
        shared_from_this(),
        [this, taken](const Receipt& receipt) { conclude(taken, receipt.status); },
        [&](auto done) { send_entry(store_, taken.entry, taken.units, now, std::move(done)); });
  }
}

void WriteBack::conclude(const Journal::Taken& taken, ChargeStatus status) {
  if (status == ChargeStatus::charged || status == ChargeStatus::refused) {
    // A record is refused only if its key is another consumer's.
    (status == ChargeStatus::charged ? written_units_ : lost_units_) += taken.meter_units;
    return journal_.forget(taken);
  }
  phase_ = Phase::pause;
  status == ChargeStatus::unknown ? count_as_unknown(taken) : journal_.put_back(taken);
}

/// The entry stays in a file until the metrics have surely read the count. If this process dies
/// before that, another one finds the entry and counts it.
void WriteBack::count_as_unknown(const Journal::Taken& taken) {
  ++unknown_entries_;
  unknown_units_ += taken.meter_units;
  const auto remember = [&] {
    const detail::MutexLock lock(mutex_);
    counted_.push_back(taken);
  };
  if (!journal_.region().shared() || !completes(remember)) journal_.forget(taken);
}

void WriteBack::forget_counted(Instant now) {
  if (time_between(last_forgotten_, now.monotonic) < kPauseBetweenProbes) return;
  last_forgotten_ = now.monotonic;
  for (const Journal::Taken& taken : counted_earlier_) journal_.forget(taken);
  const detail::MutexLock lock(mutex_);
  counted_earlier_ = std::exchange(counted_, {});
}

void WriteBack::report(StoreActivity& activity) const {
  const Journal::Tally level = journal_.level();
  activity.journal_entries += level.entries;
  activity.journal_units += level.units;
  activity.written_back_units += written_units_;
  activity.lost_units += lost_units_;
  activity.unknown_charges += unknown_entries_;
  activity.unknown_units += unknown_units_;
}

}  // namespace tilegate::remote
