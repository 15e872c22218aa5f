#include "observe/audit_writer.hpp"

#include <absl/container/flat_hash_set.h>

#include <chrono>
#include <exception>
#include <map>
#include <utility>

#include "observe/audit_record.hpp"
#include "observe/metrics_table.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr std::chrono::seconds kFoldLength{1};
constexpr std::chrono::seconds kLongestClose{2};

}  // namespace

AuditWriter::AuditWriter(AuditFolder folder, AuditOptions options)
    : folder_(std::move(folder)), options_(std::move(options)), queue_(options_.max_waiting) {}

void AuditWriter::add(const Decision& decision, const Caller& caller,
                      const MapRequest* request) noexcept {
  bool queued = false;
  try {
    const std::lock_guard guard(mutex_);
    const auto state = [&] { return std::pair(queue_.has_records(), queue_.has_folds()); };
    const auto before = state();
    queued = queue_.add(decision, caller, request);
    if (queued) ++unwritten_;
    if (state() != before) changed_.notify_all();
    if (options_.start_thread && !thread_.joinable()) {
      thread_ = start_quiet_thread([self = shared_from_this()] { self->run(); });
    }
  } catch (const std::exception&) {
    // With no thread to be had, what is queued waits for the next try or for `close`.
    if (!queued) note_loss(1, "out of memory");
    return;
  }
  if (!queued) note_loss(1, "refusals came faster than the disk took them");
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
    changed_.wait(lock, [&] { return urgent() || queue_.has_folds() || lost_ != reported_; });
    changed_.wait_until(lock, folds_due, urgent);
    const bool last = closing_;
    const auto now = std::chrono::steady_clock::now();
    const bool with_folds = last || now >= folds_due;
    if (with_folds) folds_due = now + kFoldLength;
    lock.unlock();
    flush(with_folds).IgnoreError();  // It has counted what it lost.
    lock.lock();
    ended_ = last;
  }
  changed_.notify_all();
}

absl::Status AuditWriter::flush(bool with_folds) noexcept try {
  const std::lock_guard writing(writing_);
  std::unique_lock lock(mutex_);
  const AuditBatch batch = queue_.take(with_folds);
  lock.unlock();
  absl::Status status = write(batch);
  if (with_folds) status.Update(report_losses());
  return status;
} catch (const std::exception& error) {
  return absl::ResourceExhaustedError(error.what());
}

absl::Status AuditWriter::write(const AuditBatch& batch) {
  struct Lines {
    std::string text;
    std::uint64_t events = 0;
  };
  std::uint64_t missing = 0;
  for (const auto& refusal : batch) missing += refusal->count;
  const std::uint64_t events = missing;

  absl::Status status;
  absl::flat_hash_set<const Policy*> policies;
  try {
    std::map<std::filesystem::path, Lines> files;
    for (const auto& refusal : batch) {
      const Decision& decision = refusal->decision;
      // The disk may have been full when it was loaded, or old files been cleared out since.
      if (policies.insert(&decision.policy()).second) {
        folder_.keep_policy(decision.policy()).IgnoreError();
      }
      Lines& lines = files[AuditFolder::partition_of(decision.consumer_id()) /
                           AuditFolder::day_file(decision.time())];
      lines.text += refusal_line(*refusal);
      lines.events += refusal->count;
    }
    for (const auto& [file, lines] : files) {
      const absl::Status appended = folder_.append(file, lines.text);
      if (appended.ok()) missing -= lines.events;
      status.Update(appended);
    }
  } catch (const std::exception& error) {
    status = absl::ResourceExhaustedError(error.what());
  }
  unwritten_ -= events;
  if (missing > 0) note_loss(missing, from_absl(status.message()));
  return status;
}

absl::Status AuditWriter::report_losses() {
  std::unique_lock lock(mutex_);
  const std::uint64_t lost = lost_;
  const InlineText<UINT8_MAX> cause = cause_;
  lock.unlock();
  if (lost == reported_) return absl::OkStatus();
  const Micros now = SystemClock().now().wall;
  absl::Status status =
      folder_.append(std::filesystem::path(AuditFolder::kSystem) / AuditFolder::day_file(now),
                     loss_line(now, lost - reported_, cause.view()));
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
  changed_.notify_all();
  const bool ended = changed_.wait_for(lock, kLongestClose, [&] { return ended_; });
  lock.unlock();
  if (ended) return thread_.join();
  // The process is likely to end before the disk answers.
  note_loss(unwritten_, "the disk did not answer before the log was closed");
  thread_.detach();
}

}  // namespace tilegate::detail
