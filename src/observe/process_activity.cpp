#include "observe/process_activity.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "store/process.hpp"

namespace tilegate::detail {
namespace {

/// How long a process that cannot be seen, as in another container, may go without a sample.
constexpr Micros kLongestSampleGap = 3 * kSecond;
/// Marks a record that is being emptied.
constexpr std::uint64_t kReleasing = UINT64_MAX;

/// A process's id and its start, which no later process with that id shares.
std::uint64_t process_identity(pid_t process) {
  const std::optional<TaskStatus> status = status_of_task(process);
  const bool runs = status && status->state != 'Z';
  return (runs ? status->start_time << 32 : 0) | static_cast<std::uint32_t>(process);
}

bool is_seen_running(std::uint64_t identity) {
  return identity >> 32 != 0 &&
         process_identity(static_cast<pid_t>(identity & INT32_MAX)) == identity;
}

/// The most by which the meters are off if its process never runs again.
std::uint64_t unbilled_units(const ProcessRecord& record) {
  return record.journal_units + record.pending_units + record.recent_units;
}

void release(ProcessRecord& record) {
  for (Count* level : {&record.journal_entries, &record.journal_units, &record.pending_units,
                       &record.recent_units, &record.leases, &record.leased_units}) {
    *level = 0;
  }
  record.owner = 0;
}

}  // namespace

ProcessActivity::ProcessActivity(MetricsTotals& totals)
    : totals_(totals), identity_(process_identity(getpid())) {}

ProcessActivity::~ProcessActivity() {
  std::uint64_t recent = 0;
  if (ProcessRecord* record = record_) {
    std::uint64_t owner = identity_;
    if (!record->owner.compare_exchange_strong(owner, kReleasing)) return;  // Counted already.
    recent = record->recent_units;
    release(*record);
  }
  totals_.count_of(&StoreActivity::lost_units) +=
      last_sample_.journal_is_shared ? 0 : last_sample_.journal_units;
  totals_.count_of(&StoreActivity::unknown_units) += last_sample_.pending_units + recent;
}

ProcessRecord* ProcessActivity::renewed_record(Micros now) {
  // After a long gap between samples, another process may have freed the record.
  if (ProcessRecord* known = record_; known != nullptr && known->owner == identity_) {
    known->renewed = now;
    return known;
  }
  for (ProcessRecord& record : totals_.processes) {
    std::uint64_t nobody = 0;
    if (record.owner != nobody) continue;
    record.renewed = now;
    if (record.owner.compare_exchange_strong(nobody, identity_)) return record_ = &record;
  }
  collect_dead_processes(totals_, now);  // For the next try.
  return record_ = nullptr;
}

void ProcessActivity::sample(const CounterStore& store, std::uint64_t waiting_units, Micros now) {
  const MutexLock lock(mutex_);
  ProcessRecord* const record = renewed_record(now);
  // The store had these before they were noted, so its answer covers them.
  const std::uint64_t recent = record != nullptr ? record->recent_units.load() : 0;
  const StoreActivity activity = store.activity();
  for (const ActivitySeries& series : kActivitySeries) {
    if (series.is_level) continue;
    const std::uint64_t count = activity.*series.member;
    totals_.count_of(series.member) += count - std::min(last_sample_.*series.member, count);
  }
  last_sample_ = activity;
  if (record == nullptr) return;

  record->journal_entries = activity.journal_is_shared ? 0 : activity.journal_entries;
  record->journal_units = activity.journal_is_shared ? 0 : activity.journal_units;
  record->pending_units = activity.pending_units + waiting_units;
  record->leases = activity.leases;
  record->leased_units = activity.leased_units;
  if (record->owner == identity_) record->recent_units -= recent;
}

void ProcessActivity::note_unconfirmed(Units units) noexcept {
  ProcessRecord* const record = record_;
  if (record != nullptr && units > 0) record->recent_units += static_cast<std::uint64_t>(units);
}

void collect_dead_processes(MetricsTotals& totals, Micros now) {
  for (ProcessRecord& record : totals.processes) {
    std::uint64_t owner = record.owner;
    // No difference is taken, since a damaged file could make it overflow.
    const Micros renewed = record.renewed;
    const bool is_recent = now - kLongestSampleGap < renewed && renewed < now + kLongestSampleGap;
    if (owner == 0 || owner == kReleasing || is_recent || is_seen_running(owner) ||
        !record.owner.compare_exchange_strong(owner, kReleasing)) {
      continue;
    }
    totals.count_of(&StoreActivity::unknown_units) += unbilled_units(record);
    release(record);
  }
}

StoreActivity total_activity(const MetricsTotals& totals, const StoreActivity& own) {
  StoreActivity total;
  if (own.journal_is_shared) {
    total.journal_entries = own.journal_entries;
    total.journal_units = own.journal_units;
  }
  for (const ProcessRecord& record : totals.processes) {
    if (record.owner == 0) continue;
    // Until a process that has just died is counted, all that it had shows as waiting.
    const bool may_have_died = unbilled_units(record) > 0 && !is_seen_running(record.owner);
    total.journal_units += may_have_died ? unbilled_units(record) : record.journal_units.load();
    total.journal_entries += record.journal_entries;
    total.leases += record.leases;
    total.leased_units += record.leased_units;
  }
  for (std::size_t i = 0; i < kActivitySeries.size(); ++i) {
    if (!kActivitySeries[i].is_level) total.*kActivitySeries[i].member = totals.activity[i];
  }
  return total;
}

}  // namespace tilegate::detail
