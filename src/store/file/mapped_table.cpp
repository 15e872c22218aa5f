#include "store/file/mapped_table.hpp"

#include <algorithm>
#include <utility>

namespace tilegate::detail {

absl::StatusOr<std::unique_ptr<MappedTable>> MappedTable::open(const std::string& path,
                                                               const FileStoreOptions& options) {
  auto file = std::make_shared<TableFile>(path);
  if (absl::Status opened = file->open(options); !opened.ok()) return opened;
  return of(std::move(file), options.deadline);
}

absl::StatusOr<std::unique_ptr<MappedTable>> MappedTable::of(std::shared_ptr<TableFile> file,
                                                             Micros timeout) {
  auto mapping = file->map_table();
  if (!mapping.ok()) return mapping.status();
  return std::make_unique<MappedTable>(std::move(file), *std::move(mapping), timeout);
}

MappedTable::MappedTable(std::shared_ptr<TableFile> file, std::unique_ptr<TableMapping> mapping,
                         Micros timeout)
    : file_(std::move(file)), mapping_(std::move(mapping)) {
  attach(mapping_->view(), mapping_->head().time_offset, timeout);
}

pid_t MappedTable::stalled_holder() const {
  for (const auto& shards : table().head->shards) {
    for (const ShardHead<ProcessGuard>& shard : shards) {
      if (const pid_t thread = shard.guard.stalled_holder(); thread != 0) return thread;
    }
  }
  return 0;
}

double MappedTable::live_share(std::uint32_t number, double at_least, Instant now) const {
  Shard<ProcessGuard> shard(table(), named_partition, number % named().shards);
  const double room = named().shard_slots;
  const double taken = count_of(shard).value_or(0) / room;
  if (taken < at_least) return taken;
  std::uint32_t live = 0;
  for_each_slot(shard, [&](const Slot& slot) { live += slot.idle(table_time(now)) ? 0U : 1U; });
  return live / room;
}

std::uint64_t MappedTable::billed_units() const {
  std::uint64_t total = 0;
  const auto add = [&](const Slot& slot) {
    if (slot.kind == SlotKind::meter) total += static_cast<std::uint64_t>(slot.meter.used);
  };
  for (std::uint32_t number = 0; number < named().shards; ++number) {
    Shard<ProcessGuard> shard(table(), named_partition, number);
    const std::uint64_t before = total;
    if (for_each_slot(shard, add)) continue;
    // Its holder does not run, so nothing changes it.
    total = before;
    const std::uint32_t count = std::min(shard.count(), named().shard_slots.load());
    for (std::uint32_t i = 0; i < count; ++i) add(shard.slot(i));
  }
  return total;
}

}  // namespace tilegate::detail
