#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "store/background_task.hpp"
#include "store/fallible_store.hpp"
#include "store/file/mapped_table.hpp"
#include "store/file/options.hpp"
#include "store/process.hpp"

namespace tilegate::detail {

/// The counters of a file that all processes of this machine share. It follows the file as that
/// grows or is replaced, and keeps no journal: a charge that fails is the caller's to deal with.
///
/// While its path names no store that it can open, it is *detached*. It then goes on limiting by
/// the old file, but bills nothing, marks its receipts as `degraded`, and takes no records or
/// refunds.
class FileStore final : public FallibleStore, private StoreAdmin {
 public:
  FileStore(std::unique_ptr<MappedTable> table, FileStoreOptions options);
  FileStore(const FileStore&) = delete;
  FileStore& operator=(const FileStore&) = delete;
  ~FileStore() override;

  Receipt charge(const Charge& charge) noexcept override {
    if (ABSL_PREDICT_FALSE(charge.intent > Intent::shadow || !is_in_use())) {
      return charge_slow_path(charge);
    }
    const Version& version = current();
    Receipt receipt = version.table->charge(charge);
    // Checked after the charge, so each charge is either counted as unknown or marked as degraded.
    if (ABSL_PREDICT_FALSE(receipt.status == ChargeStatus::unavailable || is_detached(version))) {
      handle_failure(version, charge, receipt);
    }
    return receipt;
  }

  /// Returns whether it has refunded the claim of this number.
  bool refund_claim(const Charge& charge, const Receipt& receipt, const Refund& back,
                    std::size_t claim) noexcept;

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override;
  void refund_async(const Charge& charge, const Receipt& receipt, const Refund& back,
                    Callback done) noexcept override;
  void anticipate(OwnerKind kind, Key owner, Key domain) const noexcept override {
    current().table->anticipate(kind, owner, domain);
  }
  bool may_wait() const noexcept override { return false; }
  /// Blocks on the disk if the store has no thread of its own.
  void upkeep(Instant now) noexcept override;
  void flush_pending() noexcept override;
  StoreActivity activity() const noexcept override;
  void write_log(const LogSink& log) noexcept override;
  StoreAdmin* admin() noexcept override { return this; }

  const TableFile& file() const { return *current().table->file(); }
  std::uint64_t capacity() const { return current().table->named().capacity(); }
  UpkeepBy upkeep_by() const { return options_.sync > 0 ? UpkeepBy::thread : UpkeepBy::host; }

 private:
  class Maintenance;

  /// A mapping, and those before it. They stay, since a thread may be using any of them.
  struct Version {
    std::unique_ptr<MappedTable> table;
    /// Set once the path no longer names the file. All mappings of one file share it.
    std::shared_ptr<std::atomic<bool>> detached;
    int replacements = 0;
    const Version* previous = nullptr;
  };

  const Version& current() const { return *current_.load(std::memory_order_acquire); }
  static bool is_detached(const Version& version) { return *version.detached; }
  /// Whether this process has charged it. One that only forks workers or reads needs no thread.
  bool is_in_use() const { return started_in_ == generation_; }
  void start() noexcept;

  /// Null if there is no memory for one.
  Maintenance* maintenance() noexcept;
  /// Puts `next` in force, unless another thread has replaced `known` already.
  void replace_version(const Version& known, Version next);
  /// Maps the file again if it has grown.
  const Version& refreshed() noexcept;

  Receipt charge_slow_path(const Charge& charge) noexcept;
  void handle_failure(const Version& version, const Charge& charge, Receipt& receipt) noexcept;

  /// Asks again if the file has grown meanwhile.
  template <typename Ask>
  auto ask_table(Ask ask) {
    const Version& version = refreshed();
    auto answer = ask(*version.table);
    if (!answer.ok() && &refreshed() != &version) answer = ask(*current().table);
    return answer;
  }

  absl::Status check_attached();
  absl::StatusOr<std::vector<Usage>> usage(Month month) override;
  absl::StatusOr<StoreHealth> health() override;

  const FileStoreOptions options_;
  std::atomic<const Version*> current_;
  const std::atomic<std::uint32_t>& generation_ = fork_generation();
  std::atomic<std::uint32_t> started_in_{0};  // The generation that last charged it.
  PerProcess<Maintenance> maintenance_;
};

/// Opens or creates the file. Blocks on the disk.
absl::StatusOr<std::shared_ptr<FileStore>> open_file_store(const std::string& path,
                                                           const FileStoreOptions& options = {});

}  // namespace tilegate::detail
