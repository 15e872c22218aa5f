#pragma once

// A store file, version 1: a `FileHead`, then from `kBlocksOffset` on the table's blocks. Numbers
// are in the byte order of the machine that made it.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "store/file/process_guard.hpp"

namespace tilegate::detail {

/// The first bytes, which mean the same in every version.
struct FileLabel {
  // Neither is zero, so that damage cannot pass for a creation that is to be done over.
  static constexpr std::uint64_t kBeingMade = 0x676E696B616D;
  static constexpr std::uint64_t kReady = 0x7964616572;

  std::array<char, 16> magic = {'t', 'i', 'l', 'e', 'g', 'a', 't',  'e',
                                ' ', 's', 't', 'o', 'r', 'e', '\n', '\0'};
  std::uint32_t byte_order = 0x01020304;
  std::uint32_t version = 1;
  std::uint64_t state = kBeingMade;
};

struct FileHead {
  FileLabel label;
  /// The boot and the file in which the locks and chains were last known to be whole.
  Key boot;
  Key identity;
  /// Takes this boot's monotonic clock to the table's, which runs on from one boot to the next.
  Micros time_offset;
  std::atomic<Micros> synced_at;  ///< On this boot's monotonic clock.
  TableHead<ProcessGuard> table;
  /// Once the file is deleted or replaced: how many of its billed units were counted as unknown.
  std::atomic<std::uint64_t> unknown_units;
};

inline constexpr std::size_t kBlocksOffset = 128 * 1024;
inline constexpr std::size_t kMaxFileSize =
    kBlocksOffset + sizeof(Block) * 2 * kMaxShards * kMaxRows;

static_assert(offsetof(FileHead, unknown_units) == 106'688 && sizeof(Block) == 4672,
              "the stored format has moved");

}  // namespace tilegate::detail
