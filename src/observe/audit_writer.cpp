#include "observe/audit_writer.hpp"

#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <exception>
#include <utility>

#include "observe/audit_record.hpp"
#include "observe/metrics_table.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr std::chrono::seconds kFoldLength{1};
constexpr std::chrono::seconds kLongestClose{2};
constexpr std::chrono::milliseconds kLongestCloseForRecords{500};
/// The summaries that are written together share it.
constexpr std::size_t kSummaryNameBytes = 8 << 10;

std::filesystem::path system_file(Micros time) {
  return std::filesystem::path(AuditFolder::kSystem) / AuditFolder::day_file(time);
}

/// Runs `write`, and turns a lack of memory into its status.
template <typename Write>
absl::Status status_of(Write write) noexcept try {
  return write();
} catch (const std::exception& error) {
  return absl::ResourceExhaustedError(error.what());
}

}  // namespace

AuditWriter::AuditWriter(AuditFolder folder, AuditOptions options)
    : folder_(std::move(folder)), options_(std::move(options)), queue_(options_.max_waiting) {}

void AuditWriter::add(const Decision& decision, const Caller& caller,
                      const MapRequest* request) noexcept {
  bool queued = false;
  try {
    const std::lock_guard guard(mutex_);
    const auto state = [&] { return std::pair(queue_.has_records(), queue_.has_counts()); };
    const auto before = state();
    queue_.add(decision, caller, request);
    queued = true;
    ++unwritten_;
    if (state() != before) changed_.notify_all();
    if (options_.start_thread && !thread_.joinable()) {
      thread_ = start_quiet_thread([self = shared_from_this()] { self->run(); });
    }
  } catch (const std::exception&) {
    // With no thread to be had, what is queued waits for the next try or for `close`.
    if (!queued) note_loss(1, "out of memory");
  }
}

void AuditWriter::note_loss(std::uint64_t count, std::string_view cause) noexcept {
  if (options_.metrics) options_.metrics->table().totals().audit_losses += count;
  const std::lock_guard guard(mutex_);
  lost_ += count;
  cause_ = cause;
  if (lost_ - count == reported_) changed_.notify_all();
}

void AuditWriter::run() {
  auto folds_due = std::chrono::steady_clock::now() + kFoldLength;
  std::unique_lock lock(mutex_);
  while (!ended_) {
    const auto urgent = [&] { return closing_ || queue_.has_records(); };
    changed_.wait(lock, [&] { return urgent() || queue_.has_counts() || lost_ != reported_; });
    changed_.wait_until(lock, folds_due, urgent);
    const bool last = closing_;
    const auto now = std::chrono::steady_clock::now();
    const bool with_counts = last || now >= folds_due;
    if (with_counts) folds_due = now + kFoldLength;
    lock.unlock();
    flush(with_counts).IgnoreError();  // It has counted what it lost.
    lock.lock();
    ended_ = last;
  }
  changed_.notify_all();
}

absl::Status AuditWriter::flush(bool with_counts) noexcept {
  return status_of([&] {
    const std::lock_guard writing(writing_);
    std::unique_lock lock(mutex_);
    const AuditedRefusals refusals = queue_.take(with_counts);
    budget_.advance(queue_.now());
    lock.unlock();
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
    summarise(refusal);
    left -= refusal.count;
  };

  absl::Status status;
  const absl::Status finished = status_of([&] {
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

void AuditWriter::summarise(const AuditedRefusal& refusal) {
  const std::lock_guard guard(mutex_);
  queue_.summarise(refusal);
}

absl::Status AuditWriter::write_summaries() {
  std::unique_lock lock(mutex_);
  const RefusalSummaries summaries = queue_.take_summaries();
  lock.unlock();
  absl::Status status;
  for (const auto& entry : summaries) {
    const RefusalSummary& summary = entry.second;
    const absl::Status appended = status_of([&] {
      return folder_.append(
          system_file(summary.time()),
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
  std::unique_lock lock(mutex_);
  const std::uint64_t lost = lost_;
  const InlineText<UINT8_MAX> cause = cause_;
  lock.unlock();
  if (lost == reported_) return absl::OkStatus();
  const Micros now = SystemClock().now().wall;
  absl::Status status =
      folder_.append(system_file(now), loss_line(now, lost - reported_, cause.view()));
  if (status.ok()) reported_ = lost;
  return status;
}

void AuditWriter::close() {
  std::unique_lock lock(mutex_);
  if (!thread_.joinable()) {
    lock.unlock();
    flush().IgnoreError();
    return;
  }
  closing_ = true;
  records_until_ = std::chrono::steady_clock::now() + kLongestCloseForRecords;
  changed_.notify_all();
  const bool ended = changed_.wait_for(lock, kLongestClose, [&] { return ended_; });
  lock.unlock();
  if (ended) return thread_.join();
  // The process is likely to end before the disk answers. If it does not, the thread still writes
  // these, so a `loss` record would count them twice.
  if (options_.metrics) options_.metrics->table().totals().audit_losses += unwritten_;
  thread_.detach();
}

}  // namespace tilegate::detail
