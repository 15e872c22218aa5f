#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "store/history/history_store.hpp"
#include "tilegate/detail/published.hpp"
#include "tilegate/limits/key.hpp"
#include "tilegate/outcome.hpp"

namespace tilegate::detail {

/// What tells rows with the same names apart.
struct HistoryEvent {
  Outcome outcome = Outcome::allowed;
  Month period = {};
  absl::CivilDay day = {};
};

/// What tells the rows of the history apart, as views.
struct HistoryRowView {
  /// Stands for `consumer` and `domain`, which then need not be hashed for each request.
  Key bill;
  std::string_view consumer;
  std::string_view domain;
  std::string_view key;
  std::string_view layer = {};
  bool listed = true;
  HistoryEvent event = {};
};

/// The additions to the history that one process has yet to write. Thread-safe.
///
/// Threads add to different stripes, so they share no cache line. Its size has a bound: first the
/// layer names from clients are given up, and then whole additions.
class HistoryBuffer {
 public:
  static constexpr std::size_t kMostRows = 1 << 17;

  explicit HistoryBuffer(std::size_t most_rows = kMostRows);

  /// A `bill` that no other name can be chosen to have.
  Key secret_bill_key(std::string_view consumer, std::string_view domain) const;
  /// Starts to load a row into the cache. Its outcome, period and day need not be known yet.
  /// Returns the key of its names.
  Key anticipate(const HistoryRowView& row);
  /// `add` for a row that waits already, by the key of its names. Returns whether there is one.
  bool add_to_known(Key names, const HistoryEvent& event, const HistoryCounts& counts);

  /// Returns whether that made a new row. May throw if memory runs out.
  bool add(const HistoryRowView& row, const HistoryCounts& counts);
  /// Empties it.
  std::vector<HistoryEntry> take();
  /// Takes back what could not be written.
  void put_back(const std::vector<HistoryEntry>& entries);

  bool is_half_full() const { return 2 * rows_.load(std::memory_order_relaxed) >= most_rows_; }
  /// How many additions have found no room since the last call.
  std::uint64_t take_dropped() { return dropped_.exchange(0); }

 private:
  struct Sum {
    HistoryCounts counts;
    std::size_t entry = 0;
  };
  struct AlreadyHashed {
    std::size_t operator()(Key key) const { return key.low; }
  };
  struct Rows {
    /// Returns whether there is such a row.
    bool add_to_known(Key key, const HistoryCounts& counts);

    /// Apart from the names, so that a request touches little memory.
    absl::flat_hash_map<Key, Sum, AlreadyHashed> sums;
    std::vector<HistoryEntry> entries;
    absl::flat_hash_map<std::string, std::size_t> unlisted_by_consumer;
  };
  struct alignas(64) Stripe {
    ForkSafeLock lock;
    Rows rows ABSL_GUARDED_BY(lock);
    std::atomic<std::size_t> last_size{0};
  };

  Key key_of_names(const HistoryRowView& row) const;
  static Key key_of(Key names, const HistoryEvent& event);
  bool add_row(Rows& rows, HistoryRowView row, Key key, const HistoryCounts& counts);

  const std::size_t most_rows_;
  const std::uint64_t seed_;  // Secret, so that no client can choose names that share a key.
  std::array<Stripe, kStripes> stripes_;
  std::atomic<std::size_t> rows_{0};
  std::atomic<std::uint64_t> dropped_{0};
};

}  // namespace tilegate::detail
