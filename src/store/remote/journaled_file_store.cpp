#include "store/remote/journaled_file_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <utility>

#include "store/remote/fail_modes.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::remote {
namespace {

class JournaledFileStore final : public CounterStore, private StoreAdmin {
 public:
  JournaledFileStore(std::shared_ptr<detail::FileStore> file, std::uint32_t capacity)
      : file_(std::move(file)) {
    const detail::TableFile& table = file_->file();
    auto journal = JournalRegion::in_file(table.absolute_path() + ".pending", capacity,
                                          &table.status_at_opening());
    journal_status_ = journal.status();
    options_ = {nullptr, journal.value_or(nullptr), capacity, file_->upkeep_by()};
  }

  ~JournaledFileStore() override {
    if (FailModes* active = modes_.find()) active->close();
  }

  Receipt charge(const Charge& charge) noexcept override {
    Receipt receipt = file_->charge(charge);
    if (ABSL_PREDICT_FALSE(!decided(receipt) || receipt.degraded || shared_journal_holds_units())) {
      completes([&] { modes().amend(charge, receipt); });
    }
    return receipt;
  }

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    completes([&] {
      if (receipt.degraded) return void(modes().refund(charge, receipt, back));
      for (std::size_t i = 0; i < charge.claims.size(); ++i) {
        if (file_->refund_claim(charge, receipt, back, i)) continue;
        const detail::ChargedClaim part(charge, receipt, i);
        modes().refund(part.charge, part.receipt, back);
      }
    });
  }

  void anticipate(OwnerKind kind, Key owner, Key domain) const noexcept override {
    file_->anticipate(kind, owner, domain);
  }

  bool may_wait() const noexcept override { return false; }
  std::size_t max_claims() const noexcept override { return file_->max_claims(); }

  void upkeep(Instant now) noexcept override {
    file_->upkeep(now);
    if (shared_journal_holds_units()) completes([&] { modes(); });
    with_active_modes([&](FailModes& modes) { modes.upkeep(now); });
  }

  void flush_pending() noexcept override {
    file_->flush_pending();
    with_active_modes([](FailModes& modes) { modes.flush(); });
  }

  StoreActivity activity() const noexcept override {
    StoreActivity activity = file_->activity();
    if (options_.journal) completes([&] { modes(); });
    with_active_modes([&](FailModes& modes) { modes.report(activity); });
    return activity;
  }

  void write_log(const LogSink& log) noexcept override {
    file_->write_log(log);
    with_active_modes([&](FailModes& modes) {
      modes.write_log(log);
      if (journal_status_.ok() || logged_journal_.exchange(true)) return;
      log(LogLevel::warning,
          fmt::format("Units that wait for the store are lost if this process ends: {}",
                      detail::from_absl(journal_status_.message())));
    });
  }

  StoreAdmin* admin() noexcept override { return this; }

 private:
  absl::StatusOr<std::vector<Usage>> usage(Month month) override {
    // The servers that left them may all have ended.
    if (shared_journal_holds_units()) modes().backlog().flush(true);
    return file_->admin()->usage(month);
  }

  absl::StatusOr<StoreHealth> health() override {
    absl::StatusOr<StoreHealth> report = file_->admin()->health();
    if (report.ok() && !journal_status_.ok()) {
      report->findings.push_back({"journal", Health::warning,
                                  std::string(detail::from_absl(journal_status_.message())),
                                  "let the servers' user write to that file, or to its folder"});
    }
    return report;
  }

  bool shared_journal_holds_units() const {
    return options_.journal && options_.journal->may_hold_units();
  }

  FailModes& modes() const {
    return modes_.get([&] { return std::make_shared<FailModes>(*file_, options_); });
  }

  template <typename Use>
  void with_active_modes(Use use) const noexcept {
    if (FailModes* active = modes_.find()) completes([&] { use(*active); });
  }

  const std::shared_ptr<detail::FileStore> file_;
  FailModeOptions options_;
  absl::Status journal_status_;
  std::atomic<bool> logged_journal_{false};
  mutable detail::PerProcess<FailModes> modes_;
};

}  // namespace

std::shared_ptr<CounterStore> with_journal(std::shared_ptr<detail::FileStore> file,
                                           std::optional<std::uint64_t> journal_capacity) {
  const std::uint64_t capacity = journal_capacity.value_or(
      std::clamp<std::uint64_t>(file->capacity() / 16, 256, kJournalCapacity));
  return std::make_shared<JournaledFileStore>(std::move(file),
                                              static_cast<std::uint32_t>(capacity));
}

}  // namespace tilegate::remote
