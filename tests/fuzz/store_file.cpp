// The input's first byte says what happened to the file: bit 0 a reboot, and bit 1 a larger
// capacity. Each four bytes after it damage one byte: its region, two of offset, and its new value.

#include <array>
#include <cstddef>

#include "fuzz/files.hpp"
#include "fuzz/targets.hpp"
#include "store/file/file_store.hpp"
#include "store/file/format.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::fuzz {
namespace {

using detail::Block;
using detail::FileHead;
using Table = decltype(FileHead::table);

constexpr Instant kMadeAt = {1'781'481'600 * kSecond, kHour};
constexpr std::uint64_t kCapacity = 24;  // So that it fills up.

struct Region {
  std::size_t start;
  std::size_t size;
};

constexpr std::size_t kTable = offsetof(FileHead, table);
constexpr std::size_t kShards = kTable + offsetof(Table, shards);
constexpr std::size_t kAnonymousBlock = detail::kBlocksOffset + sizeof(Block);
constexpr std::size_t kShardSize = sizeof(detail::ShardHead<detail::ProcessGuard>);
constexpr std::array<Region, 9> kRegions = {{
    {0, kTable + offsetof(Table, partitions) + 16},
    {kTable + offsetof(Table, partitions) + sizeof(detail::Partition), 16},
    {kShards, kShardSize},
    {kShards + detail::kMaxShards * kShardSize, kShardSize},
    {detail::kBlocksOffset, sizeof(Block::chains)},
    {kAnonymousBlock, sizeof(Block::chains)},
    {detail::kBlocksOffset + offsetof(Block, slots), kCapacity * sizeof(detail::Slot)},
    {kAnonymousBlock + offsetof(Block, slots), kCapacity * sizeof(detail::Slot)},
    {0, kAnonymousBlock + sizeof(Block)},
}};

/// Counts are checked only after a reboot or in a copy. Until then a wrong one may overflow, which
/// gives a wrong balance and does no other harm.
bool is_in_a_count(std::size_t offset) {
  if (offset < detail::kBlocksOffset) return false;
  const std::size_t in_block = (offset - detail::kBlocksOffset) % sizeof(Block);
  return in_block >= offsetof(Block, slots) &&
         in_block % sizeof(detail::Slot) >= offsetof(detail::Slot, counter);
}

void use(CounterStore& store, Instant now, int callers) {
  using namespace conformance;
  const Allowance allowance = {Bucket{Rate::per_minute(7), 100}, {{1000}, {50, PeriodUnit::day}}};
  for (int i = 0; i < callers; ++i) {
    const Party named = consumer(std::to_string(i), i == 0 ? quota_of(1000) : allowance);
    for (const Charge& charge : {make_charge(now, named, 30),
                                 make_charge(now, anonymous(i, allowance), 30, "maps",
                                             channel("tiles", bucket_of(Rate::per_day(1), 999)))}) {
      const Receipt receipt = store.charge(charge);
      if (receipt.status == ChargeStatus::charged) store.refund(charge, receipt, {now, 1, 1, 1});
    }
  }
  const std::vector<Usage> bills = store.admin()->usage(Month::of(2026, 6)).value();
  for (const Usage& usage : bills) {
    require(usage.consumer.size() <= kMaxNameSize, "a name is within its limit");
  }
  require(store.admin()->health().ok(), "a file that opens has no lock held");
}

detail::FileStoreOptions options_at(detail::Boot boot, std::uint64_t capacity) {
  return {capacity, capacity, kSecond / 1000, 0, std::move(boot)};
}

}  // namespace

bool try_store_file(std::string_view input) {
  static const test::TempDir folder;
  static const std::string path = folder.path("counters");
  static const std::string whole = [] {
    use(*detail::open_file_store(path, options_at({"first", kMadeAt}, kCapacity)).value(), kMadeAt,
        3);
    return content_of(path);
  }();
  if (input.empty()) return false;

  const auto byte = [&](std::size_t i) -> std::size_t {
    return static_cast<std::uint8_t>(input[i]);
  };
  const bool rebooted = (byte(0) & 1) != 0;
  std::string damaged = whole;
  for (std::size_t i = 1; i + 4 <= input.size(); i += 4) {
    const Region& region = kRegions[byte(i) % kRegions.size()];
    const std::size_t offset = region.start + (byte(i + 1) | byte(i + 2) << 8) % region.size;
    if (rebooted || !is_in_a_count(offset)) damaged[offset] = input[i + 3];
  }
  folder.write("counters", damaged);

  const Instant now = {kMadeAt.wall + kHour, kMadeAt.monotonic + kHour};
  const detail::Boot boot = {rebooted ? "second" : "first", now};
  const auto store =
      detail::open_file_store(path, options_at(boot, (byte(0) & 2) != 0 ? 100 : kCapacity));
  require(store.ok() || content_of(path) == damaged, "a file that is refused is not changed");
  if (store.ok()) use(**store, now, 16);
  return store.ok();
}

}  // namespace tilegate::fuzz
