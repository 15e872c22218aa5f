#include "tilegate/observe/audit_log.hpp"

#include <new>
#include <utility>

#include "observe/audit_record.hpp"
#include "observe/audit_writer.hpp"
#include "store/process.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate {

struct AuditLog::State {
  State(detail::AuditFolder opened, AuditOptions given)
      : folder(std::move(opened)), options(std::move(given)) {}

  /// Null if there is no memory for one.
  detail::AuditWriter* writer() noexcept try {
    return &writers.get([&] { return std::make_shared<detail::AuditWriter>(folder, options); });
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  /// Runs `write(time)` on the caller's thread, and counts its failure as a loss.
  template <typename Write>
  void write_now(Write write) noexcept {
    const absl::Status status = detail::status_of([&] { return write(SystemClock().now().wall); });
    if (status.ok()) return;
    if (detail::AuditWriter* own = writer()) own->note_loss(1, detail::from_absl(status.message()));
  }

  const detail::AuditFolder folder;
  const AuditOptions options;
  detail::PerProcess<detail::AuditWriter> writers;
};

absl::StatusOr<std::shared_ptr<AuditLog>> AuditLog::open(AuditOptions options) {
  if (options.max_waiting == 0) {
    return absl::InvalidArgumentError("the audit log's max_waiting must be at least 1");
  }
  absl::StatusOr<detail::AuditFolder> folder = detail::AuditFolder::open(options.folder);
  if (!folder.ok()) return folder.status();
  return std::shared_ptr<AuditLog>(
      new AuditLog(std::make_unique<State>(*std::move(folder), std::move(options))));
}

AuditLog::AuditLog(std::unique_ptr<State> state) : state_(std::move(state)) {}

AuditLog::~AuditLog() {
  if (detail::AuditWriter* writer = state_->writers.find()) writer->close();
}

absl::Status AuditLog::flush() {
  detail::AuditWriter* writer = state_->writers.find();
  return writer != nullptr ? writer->flush() : absl::OkStatus();
}

std::uint64_t AuditLog::lost() const {
  const detail::AuditWriter* writer = state_->writers.find();
  return writer != nullptr ? writer->lost() : 0;
}

void AuditLog::on_refusal(const Decision& decision, const Caller& caller,
                          const MapRequest* request) noexcept {
  if (detail::AuditWriter* writer = state_->writer()) writer->add(decision, caller, request);
}

void AuditLog::on_policy(const Policy& policy) noexcept {
  state_->write_now([&](Micros time) { return state_->folder.record_policy(policy, time); });
}

void AuditLog::on_reload_failure(const absl::Status& errors) noexcept {
  state_->write_now([&](Micros time) {
    return state_->folder.append(
        detail::AuditFolder::system_file(time),
        detail::reload_failure_line(time, detail::from_absl(errors.message())));
  });
}

}  // namespace tilegate
