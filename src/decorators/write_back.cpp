#include "decorators/write_back.hpp"

#include "decorators/charges.hpp"
#include "decorators/decorator.hpp"

namespace tilegate::decorators {
namespace {

constexpr std::size_t kEntriesInBatch = 256;
constexpr Micros kPauseBetweenProbes = kSecond / 2;

}  // namespace

bool WriteBack::step(Instant now) {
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

void WriteBack::drain(Instant now, Deadline deadline) {
  if (!calls_.wait(deadline)) return;
  phase_ = Phase::probe;
  while (journal_.may_hold_units() && phase_ != Phase::pause &&
         std::chrono::steady_clock::now() < deadline) {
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
  Charge read = lone_charge(claim, "", std::nullopt);
  read.now = now;
  read.intent = Intent::read;
  CounterStore::Callback done = [self = shared_from_this()](const Receipt& receipt) {
    self->phase_ = decided(receipt) ? Phase::send : Phase::pause;
    self->calls_.remove();
  };
  calls_.add();
  store_.charge_async(read, std::move(done));
}

void WriteBack::send_batch(Instant now) {
  const Journal::Batch batch = journal_.take(kEntriesInBatch, now.unix_seconds());
  unknown_entries_ += batch.in_doubt.entries;
  unknown_units_ += batch.in_doubt.units;
  if (batch.taken.empty()) phase_ = Phase::pause;
  for (const Journal::Taken& taken : batch.taken) {
    const Charge record = taken.entry.record(taken.units, now);
    CounterStore::Callback done = [self = shared_from_this(), taken](const Receipt& receipt) {
      self->conclude(taken, receipt.status);
      self->calls_.remove();
    };
    calls_.add();
    store_.charge_async(record, std::move(done));
  }
}

void WriteBack::conclude(const Journal::Taken& taken, ChargeStatus status) {
  const auto billed = static_cast<std::uint64_t>(taken.entry.counter.is_meter * taken.units);
  if (status == ChargeStatus::charged) {
    written_units_ += billed;
    return journal_.forget(taken);
  }
  phase_ = Phase::pause;
  if (status != ChargeStatus::unknown) return journal_.put_back(taken);
  ++unknown_entries_;
  unknown_units_ += billed;
  journal_.forget(taken);
}

void WriteBack::report(StoreActivity& activity) const {
  const Journal::Tally level = journal_.level();
  activity.journal_entries += level.entries;
  activity.journal_units += level.units;
  activity.written_back_units += written_units_;
  activity.unknown_charges += unknown_entries_;
  activity.unknown_units += unknown_units_;
}

}  // namespace tilegate::decorators
