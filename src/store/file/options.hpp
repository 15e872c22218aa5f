#pragma once

#include <cstdint>
#include <optional>

#include "store/boot.hpp"
#include "store/store_url.hpp"

namespace tilegate::detail {

inline constexpr std::uint64_t kDefaultAnonymousCapacity = 1 << 18;

struct FileStoreOptions {
  /// Entries, as for `MemoryStore`. A larger number grows a file, and a smaller one leaves it.
  /// Without a `capacity`, the file grows by itself as it fills.
  std::optional<std::uint64_t> capacity = {};
  std::optional<std::uint64_t> anonymous_capacity = {};
  Micros deadline = kSecond / 4;  ///< The longest wait for a lock.
  /// What a power cut can lose. 0 leaves it to the kernel, and starts no thread.
  Micros sync = 10 * kSecond;
  std::optional<Boot> boot = {};  ///< Default: the machine's.
  /// Of a new file without a `capacity`. It is enough for 100,000 consumers and all their months.
  std::uint64_t initial_capacity = 1 << 21;
  bool create = true;  ///< Whether a missing or empty file is made into a store.
};

/// Takes the options of a `file:` URL that concern the table.
FileStoreOptions take_file_options(StoreUrl& url);

}  // namespace tilegate::detail
