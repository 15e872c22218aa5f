#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "store/file/table_file.hpp"
#include "tilegate/store/detail/table_store.hpp"

namespace tilegate::detail {

/// The counters of a store file, through one mapping. Once the file has grown, every call fails.
class MappedTable final : public TableStore<ProcessGuard> {
 public:
  /// The token of a receipt that is `unavailable` because the table is full, not because of a lock.
  static constexpr std::uint64_t kNoRoom = 1;

  /// Opens or creates the file. Blocks on the disk.
  static absl::StatusOr<std::unique_ptr<MappedTable>> open(const std::string& path,
                                                           const FileStoreOptions& options);
  /// Maps an open one, without waiting for the disk.
  static absl::StatusOr<std::unique_ptr<MappedTable>> of(std::shared_ptr<TableFile> file,
                                                         Micros timeout);

  MappedTable(std::shared_ptr<TableFile> file, std::unique_ptr<TableMapping> mapping,
              Micros timeout);

  const std::shared_ptr<TableFile>& file() const { return file_; }
  bool is_outgrown() const { return mapping_->is_outgrown(); }
  const Partition& named() const { return (*table().partitions)[named_partition]; }

  /// A thread that holds a lock and was given up on, or 0.
  pid_t stalled_holder() const;

  /// The share of one named shard, from 0 to 1, that is taken by entries which are not idle. Below
  /// `at_least` it may count the idle ones too, which is quicker. Any number picks a shard.
  double live_share(std::uint32_t number, double at_least, Instant now) const;

  /// The sum of all meters.
  std::uint64_t billed_units() const;

 private:
  void on_full(const Charge& /*charge*/, Receipt& receipt) noexcept override {
    receipt.token = kNoRoom;
  }

  const std::shared_ptr<TableFile> file_;
  const std::unique_ptr<TableMapping> mapping_;
};

}  // namespace tilegate::detail
