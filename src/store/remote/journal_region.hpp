#pragma once

// The memory of a journal: private to a process, or a file that the processes of a host share.
// Journal files hold these structures, so a change here is a new format version.

#include <absl/status/statusor.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "store/descriptor.hpp"
#include "store/mapping.hpp"
#include "store/remote/journal_entry.hpp"

namespace tilegate::remote {

inline constexpr std::uint32_t kJournalCapacity = 32'768;
inline constexpr std::uint32_t kMaxJournalCapacity = 1 << 22;

struct JournalFormat {
  std::array<char, 16> magic;
  std::uint32_t version;
  std::uint32_t capacity;  ///< Slots for consumers and channels.
};

struct alignas(64) JournalHead {
  JournalFormat format;
  std::atomic<std::uint64_t> filled;   ///< How often a slot was put to use.
  std::atomic<std::uint64_t> cleared;  ///< What `filled` was when all slots were last found vacant.
  /// When the first call of a new process last timed out; 0 while the store answers.
  std::atomic<Micros> breaker_opened_at;
};

/// What is scanned of a slot. Its entry lies apart.
struct JournalSlot {
  std::atomic<std::uint64_t> word;  ///< Its state and units; see journal.cpp.
  std::atomic<std::uint64_t> key_high;
  std::atomic<std::uint64_t> key_low;
  std::atomic<std::uint32_t> expires;     ///< In Unix seconds.
  std::atomic<std::uint32_t> busy_since;  ///< The same.
};

static_assert(std::atomic<std::uint64_t>::is_always_lock_free, "processes share these");

/// A head, the slots and their entries. All zero is an empty journal.
class JournalRegion {
 public:
  /// Takes memory only as it is used. Throws `std::bad_alloc` if there is no address space.
  static std::shared_ptr<JournalRegion> in_memory(std::uint32_t capacity);

  /// Opens the file, or creates it whole with `capacity`, and with the owner and mode of `model` if
  /// that is given. Leaves a file that it refuses untouched.
  static absl::StatusOr<std::shared_ptr<JournalRegion>> in_file(const std::string& path,
                                                                std::uint32_t capacity,
                                                                const struct stat* model = nullptr);

  /// Takes over a mapping, and its file if it has one.
  JournalRegion(detail::Mapping mapping, std::uint32_t capacity,
                detail::Descriptor file = detail::Descriptor(), std::string path = {})
      : mapping_(std::move(mapping)),
        capacity_(capacity),
        file_(std::move(file)),
        path_(std::move(path)) {}

  /// Whether it is a file.
  bool shared() const { return static_cast<bool>(file_); }
  /// Whether it is a file that has been deleted or replaced, and so ends with its last process.
  bool was_removed() const;
  const std::string& path() const { return path_; }

  /// The first slots are for consumers and channels, and the rest for anonymous callers.
  std::size_t named_slots() const { return capacity_; }
  std::size_t all_slots() const { return slots_for(capacity_); }

  JournalHead& head() const { return *static_cast<JournalHead*>(mapping_.get()); }
  JournalSlot* slots() const { return reinterpret_cast<JournalSlot*>(&head() + 1); }
  JournalEntry* entries() const { return reinterpret_cast<JournalEntry*>(slots() + all_slots()); }

  /// False only if it is empty. Cheap enough for every request.
  bool may_hold_units() const { return head().filled != head().cleared; }

  /// Waits until a file's slots are on the disk.
  void flush_slots() const;

 private:
  static std::size_t slots_for(std::size_t capacity) { return capacity + (capacity + 3) / 4; }
  static std::size_t bytes_for(std::size_t capacity) {
    return sizeof(JournalHead) + slots_for(capacity) * (sizeof(JournalSlot) + sizeof(JournalEntry));
  }

  const detail::Mapping mapping_;
  const std::uint32_t capacity_;
  const detail::Descriptor file_;
  const std::string path_;
};

}  // namespace tilegate::remote
