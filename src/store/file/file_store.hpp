#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// This start of the machine, and its clocks now.
struct Boot {
  std::string id;
  Instant now;
};

struct FileStoreOptions {
  /// Entries, as for `MemoryStore`. A larger number grows a file, and a smaller one leaves it.
  std::optional<std::uint64_t> capacity = {};
  std::optional<std::uint64_t> anonymous_capacity = {};
  Micros deadline = kSecond / 4;  ///< The longest wait for a lock of a process that is stopped.
  Micros sync = 10 * kSecond;     ///< What a power cut can lose; 0 leaves it to the kernel.
  std::optional<Boot> boot = {};  ///< Default: the machine's.
};

/// Opens or creates a table that all processes of this machine share. Blocks on the disk.
absl::StatusOr<std::shared_ptr<CounterStore>> open_file_store(const std::string& path,
                                                              const FileStoreOptions& options = {});

}  // namespace tilegate::detail
