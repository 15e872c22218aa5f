#include "observe/audit_writer.hpp"

#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <exception>
#include <utility>

#include "observe/audit_record.hpp"
#include "observe/metrics_table.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr std::chrono::seconds kFoldLength{1};
constexpr std::chrono::seconds kLongestClose{2};
constexpr std::chrono::milliseconds kLongestCloseForRecords{500};
/// The summaries that are written together share it.
constexpr std::size_t kSummaryNameBytes = 8 << 10;

}  // namespace

AuditWriter::AuditWriter(AuditFolder folder, AuditOptions options)
    : folder_(std::move(folder)),
      options_(std::move(options)),
      folds_due_(SteadyClock::now() + kFoldLength),
      queue_(options_.max_waiting),
      task_(options_.start_thread ? UpkeepBy::thread : UpkeepBy::host, [this] { return run(); }) {}

void AuditWriter::add(const Decision& decision, const Caller& caller,
                      const MapRequest* request) noexcept try {
  const MutexLock lock(mutex_);
  const std::pair before(queue_.has_records(), queue_.has_counts());
  queue_.add(decision, caller, request);
  ++unwritten_;
  const std::pair after(queue_.has_records(), queue_.has_counts());
  if (after != before || !task_.has_thread()) task_.schedule();
} catch (const std::exception&) {
  note_loss(1, "out of memory");
}

void AuditWriter::note_loss(std::uint64_t count, std::string_view cause) noexcept {
  if (options_.metrics) options_.metrics->table().totals().audit_losses += count;
  const MutexLock lock(mutex_);
  lost_ += count;
  cause_ = cause;
  // Only a refusal starts the thread: a master process may be about to fork.
  if (lost_ - count == reported_ && task_.has_thread()) task_.schedule();
}

/// Writes whole records at once, and counts once a second.
Deadline AuditWriter::run() {
  const Deadline now = SteadyClock::now();
  const bool is_closing = records_until_.load() != Deadline::max();
  const bool with_counts = is_closing || now >= folds_due_;
  if (with_counts) folds_due_ = now + kFoldLength;
  flush(with_counts).IgnoreError();  // It has counted what it lost.
  const MutexLock lock(mutex_);
  // `add` schedules a run for new records, so any that are left met a lack of memory.
  const bool has_more = queue_.has_records() || queue_.has_counts() || lost_ != reported_;
  return has_more ? folds_due_ : BackgroundTask::kIdle;
}

absl::Status AuditWriter::flush(bool with_counts) noexcept {
  return status_of([&] {
    const MutexLock writing(writing_);
    AuditedRefusals refusals;
    {
      const MutexLock lock(mutex_);
      refusals = queue_.take(with_counts);
      budget_.advance(queue_.now());
    }
    absl::Status status = write_records(refusals);
    if (with_counts) {
      status.Update(write_summaries());
      status.Update(report_losses());
    }
    return status;
  });
}

absl::Status AuditWriter::write_records(const AuditedRefusals& refusals) {
  std::uint64_t left = 0;
  for (const auto& refusal : refusals) left += refusal->count;
  const auto count_only = [&](const AuditedRefusal& refusal) {
    const MutexLock lock(mutex_);
    queue_.summarise(refusal);
    left -= refusal.count;
  };

  absl::Status status;
  const absl::Status finished = status_of([&] {
    writing_.assume_held();
    Files files;
    for (const auto& refusal : refusals) {
      if (!add_line(*refusal, files)) count_only(*refusal);
    }
    absl::flat_hash_set<const Policy*> policies;
    for (const auto& [file, lines] : files) {
      if (is_out_of_time()) {
        for (const AuditedRefusal* refusal : lines.refusals) count_only(*refusal);
        continue;
      }
      std::uint64_t count = 0;
      for (const AuditedRefusal* refusal : lines.refusals) {
        count += refusal->count;
        // The disk may have been full when it was loaded, or old files been cleared out since.
        const Policy& policy = refusal->decision.policy();
        if (policies.insert(&policy).second) folder_.keep_policy(policy).IgnoreError();
      }
      const absl::Status appended = folder_.append(file, lines.text);
      account_for(count, appended);
      left -= count;
      status.Update(appended);
    }
    return absl::OkStatus();
  });
  account_for(left, finished);
  status.Update(finished);
  return status;
}

bool AuditWriter::add_line(const AuditedRefusal& refusal, Files& files) {
  if (!budget_.has_bytes(refusal.is_repeat) || is_out_of_time()) return false;
  const Decision& decision = refusal.decision;
  const std::filesystem::path file =
      AuditFolder::partition_of(decision.consumer_id()) / AuditFolder::day_file(decision.time());
  if (files.count(file) == 0 && !folder_.has(file) && !budget_.take_new_file()) return false;
  const std::string line = refusal_line(refusal);
  budget_.spend_bytes(line.size());
  Lines& lines = files[file];
  lines.text += line;
  lines.refusals.push_back(&refusal);
  return true;
}

absl::Status AuditWriter::write_summaries() {
  mutex_.lock();
  const RefusalSummaries summaries = queue_.take_summaries();
  mutex_.unlock();
  absl::Status status;
  for (const auto& entry : summaries) {
    const RefusalSummary& summary = entry.second;
    const absl::Status appended = status_of([&] {
      return folder_.append(
          AuditFolder::system_file(summary.time()),
          summary_line(entry.first, summary, kSummaryNameBytes / summaries.size()));
    });
    account_for(summary.count(), appended);
    status.Update(appended);
  }
  return status;
}

void AuditWriter::account_for(std::uint64_t count, const absl::Status& written) noexcept {
  unwritten_ -= count;
  if (count > 0 && !written.ok()) note_loss(count, from_absl(written.message()));
}

absl::Status AuditWriter::report_losses() {
  mutex_.lock();
  const std::uint64_t lost = lost_;
  const InlineText<UINT8_MAX> cause = cause_;
  mutex_.unlock();
  if (lost == reported_) return absl::OkStatus();
  const Micros now = SystemClock().now().wall;
  absl::Status status =
      folder_.append(AuditFolder::system_file(now), loss_line(now, lost - reported_, cause.view()));
  if (status.ok()) reported_ = lost;
  return status;
}

void AuditWriter::close() {
  if (!task_.has_thread()) return flush().IgnoreError();
  const Deadline now = SteadyClock::now();
  records_until_ = now + kLongestCloseForRecords;
  if (task_.finish(now + kLongestClose, shared_from_this())) return;
  // The process is likely to end before the disk answers. If it does not, the thread still writes
  // these, so a `loss` record would count them twice.
  if (options_.metrics) options_.metrics->table().totals().audit_losses += unwritten_;
}

}  // namespace tilegate::detail
