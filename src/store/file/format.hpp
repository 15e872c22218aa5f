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
  std::array<char, 16> magic = {'t', 'i', 'l', 'e', 'g', 'a', 't',  'e',
                                ' ', 's', 't', 'o', 'r', 'e', '\n', '\0'};
  std::uint32_t byte_order = 0x01020304;
  std::uint32_t version = 1;
  std::uint64_t ready = 0;  ///< 0 until its creation has finished.
};

struct FileHead {
  FileLabel label;
  /// The boot and the inode in which the locks and chains were last known to be whole.
  Key boot;
  std::uint64_t inode;
  /// Takes this boot's monotonic clock to the table's, which runs on from one boot to the next.
  Micros time_offset;
  std::atomic<Micros> synced_at;  ///< On this boot's monotonic clock.
  TableHead<ProcessGuard> table;
};

inline constexpr std::size_t kBlocksOffset = 128 * 1024;
inline constexpr std::size_t kMaxFileSize =
    kBlocksOffset + sizeof(Block) * 2 * kMaxShards * kMaxRows;

static_assert(sizeof(FileHead) == 106'688 && sizeof(Block) == 4672, "the stored format has moved");

}  // namespace tilegate::detail
