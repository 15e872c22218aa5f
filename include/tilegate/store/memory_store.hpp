#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "tilegate/detail/spin_lock.hpp"
#include "tilegate/store/detail/table_store.hpp"

namespace tilegate {

namespace detail {

/// A shard's guard among threads, which never die alone.
class ThreadGuard {
 public:
  static constexpr bool kShared = false;

  Locked lock(Micros /*patience*/) {
    lock_.lock();
    return Locked::clean;
  }
  void unlock() { lock_.unlock(); }

  template <typename Edit>
  static void write(Slot& slot, Edit edit) {
    edit(slot);
  }
  static void undo_if_torn(Slot& /*slot*/) {}
  static void forget_undo() {}

 private:
  SpinLock lock_;
};

}  // namespace detail

/// Capacities are in entries of 73 bytes, from 1 to 16 million. Memory is taken only as entries
/// are, and idle entries are reused. A caller needs one entry in each domain for its bucket and one
/// quota, and one for each further quota; a consumer also one for each month of its meter, and one
/// for every 40 bytes of its name and the domain's.
struct MemoryStoreOptions {
  /// For consumers and channels. They are never evicted: a full store is `unavailable` to new ones.
  std::size_t capacity = 1 << 22;
  /// For anonymous callers. When it is full, the least-spent go first, and never a throttled one.
  std::size_t anonymous_capacity = 1 << 20;
};

/// Counters in this process's memory: a restart loses them, and each process counts by itself.
///
/// Thread-safe. A call allocates nothing, and locks only one 256th of the table for each claim.
class MemoryStore final : public detail::TableStore<detail::ThreadGuard> {
 public:
  /// Throws `std::bad_alloc` if there is no address space for the capacities.
  explicit MemoryStore(const MemoryStoreOptions& options = {}) {
    head_->secret = detail::random_secret();
    std::uint64_t blocks = 0;
    const std::array<std::size_t, 2> capacities = {options.capacity, options.anonymous_capacity};
    for (std::size_t i = 0; i < capacities.size(); ++i) {
      const auto capacity = std::clamp<std::uint64_t>(capacities[i], 1, detail::kMaxCapacity);
      detail::Partition& partition = head_->partitions[i];
      partition.shards = detail::Partition::shards_for(capacity);
      blocks = partition.add_rows(capacity, blocks);
      partition.raise_to(capacity);
    }
    size_ = blocks * sizeof(detail::Block);
    blocks_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (blocks_ == MAP_FAILED) throw std::bad_alloc();
    choose_page_sizes();
    attach({head_.get(), static_cast<detail::Block*>(blocks_), &head_->partitions});
  }
  MemoryStore(const MemoryStore&) = delete;
  MemoryStore& operator=(const MemoryStore&) = delete;
  ~MemoryStore() override { munmap(blocks_, size_); }

  /// Counts the requests that found the store full, and the units of those that were served.
  StoreActivity activity() const noexcept override {
    StoreActivity counted;
    counted.degraded_charges = turned_away_;
    counted.lost_units = lost_units_;
    return counted;
  }

  void write_log(const LogSink& log) noexcept override {
    if (turned_away_ == 0 || logged_full_.exchange(true)) return;
    log(LogLevel::error, "The memory store is full; raise `capacity` in its URL");
  }

 private:
  using Head = detail::TableHead<detail::ThreadGuard>;

  /// Huge pages spare a charge its wait for the TLB. But on a virtual machine the first touch of
  /// one can take 50 ms, so only the first few are huge, and those are touched here.
  void choose_page_sizes() const {
    constexpr std::size_t kHugePage = 2 << 20;
    constexpr std::size_t kHugePart = 2 * kHugePage;  // It holds some 15,000 consumers.
    madvise(blocks_, size_, MADV_NOHUGEPAGE);
    void* start = blocks_;
    std::size_t room = size_;
    const bool is_large = head_->partitions[detail::named_partition].shards == detail::kMaxShards;
    if (!is_large || std::align(kHugePage, kHugePart, start, room) == nullptr) return;
    madvise(start, kHugePart, MADV_HUGEPAGE);
    for (std::size_t at = 0; at < kHugePart; at += kHugePage) {
      static_cast<volatile char*>(start)[at] = 0;
    }
  }

  void on_full(const Charge& charge, Receipt& receipt) noexcept override {
    if (charge.intent == Intent::record) return;  // Its sender keeps the units.
    ++turned_away_;
    receipt.deferred = true;
    if (charge.meter && charge.on_failure != FailMode::closed) {
      lost_units_ += static_cast<std::uint64_t>(charge.price.quota);
    }
  }

  const std::unique_ptr<Head> head_ = std::make_unique<Head>();
  void* blocks_;
  std::size_t size_;
  std::atomic<std::uint64_t> turned_away_{0};
  std::atomic<std::uint64_t> lost_units_{0};
  std::atomic<bool> logged_full_{false};
};

}  // namespace tilegate
