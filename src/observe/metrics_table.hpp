#pragma once

// Counters in memory that processes share. All zero is an empty table, and nothing in it is ever
// locked, so a process may die at any point.

#include <absl/status/statusor.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "store/mapping.hpp"
#include "tilegate/cost/zoom.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/observe/metrics.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

using Count = std::atomic<std::uint64_t>;
static_assert(Count::is_always_lock_free);

/// The upper bounds of the store's latency histogram. One more bucket takes the rest.
inline constexpr std::array<Micros, 11> kLatencyBounds = {
    10, 100, 250, 500, 1000, 2500, 5000, 10'000, 50'000, 250'000, 1'000'000};

/// The same for the histogram of waits.
inline constexpr std::array<Micros, 10> kWaitBounds = {
    10'000,  50'000,      100'000,     250'000,      500'000,
    kSecond, 2 * kSecond, 5 * kSecond, 10 * kSecond, 30 * kSecond};

/// What a request can wait for. The last is a wait for a bucket that `enforce_percent` spared it.
inline constexpr std::array<std::string_view, 3> kWaitCauses = {"bucket", "pool", "unenforced"};

/// Where units go that have no zoom.
inline constexpr std::size_t kNoZoom = kMaxZoom + 1;

/// One member of `StoreActivity`, and its series.
struct ActivitySeries {
  std::uint64_t StoreActivity::* member;
  bool is_level;
  const char* name;
  const char* help;
};

inline constexpr std::array<ActivitySeries, 13> kActivitySeries = {{
    {&StoreActivity::degraded_charges, false, "tilegate_store_unanswered_charges_total",
     "Requests for which the store gave no answer."},
    {&StoreActivity::unknown_charges, false, "tilegate_store_unknown_charges_total",
     "Charges that were sent, and may or may not have been counted."},
    {&StoreActivity::unknown_units, false, "tilegate_store_unknown_units_total",
     "Units by which the meters may be off."},
    {&StoreActivity::cached_refusals, false, "tilegate_store_cached_refusals_total",
     "Requests refused from a remembered balance."},
    {&StoreActivity::journal_entries, true, "tilegate_journal_entries",
     "Counters that wait to be written back after an outage."},
    {&StoreActivity::journal_units, true, "tilegate_journal_units",
     "Units that wait to be billed or refunded after an outage."},
    {&StoreActivity::written_back_units, false, "tilegate_journal_written_back_units_total",
     "Units that were billed or refunded after an outage."},
    {&StoreActivity::lost_entries, false, "tilegate_journal_lost_entries_total",
     "Additions to a quota or meter that found the journal full."},
    {&StoreActivity::lost_units, false, "tilegate_journal_lost_units_total",
     "Units that were never billed or refunded."},
    {&StoreActivity::leases, true, "tilegate_leases", "Leases held."},
    {&StoreActivity::leased_units, true, "tilegate_leased_units",
     "Units leased and not yet spent."},
    {&StoreActivity::leased_charges, false, "tilegate_leased_charges_total",
     "Requests paid from a lease."},
    {&StoreActivity::lease_exchanges, false, "tilegate_lease_exchanges_total",
     "Calls that took, renewed or returned a lease."},
}};

enum class TenantKind : std::uint8_t {
  other,      ///< All for whom the table has no room.
  anonymous,  ///< All who have no name.
  unlisted,   ///< Named by the host alone. They leave a quarter of the room to those listed.
  listed,
};

/// What one tenant did in one domain, as far as a usual request adds to it. The rest lies apart, so
/// that the rows of many tenants take few pages.
struct alignas(64) MetricsRow {
  Key key;
  TenantKind kind;
  Count host_tier;  ///< `tier_tag` of the tier that the host last passed, or 0.
  Count latency_sum;
  /// Allowed, with a latency in the first bucket. These are in neither `decisions` nor `latencies`,
  /// which saves most requests an atomic addition and a cache line.
  Count quickly_allowed;
  std::array<Count, kNoZoom + 1> units;
};

/// The rest of a row. The names never change once the row can be found.
struct alignas(64) MetricsDetails {
  std::array<Count, kOutcomeNames.size()> decisions;
  std::array<Count, kLatencyBounds.size() + 1> latencies;
  std::array<Count, kOutcomeNames.size()> unenforced;
  std::array<Count, 3> degraded;  ///< By `FailMode`.
  Count store_errors;
  std::array<Count, kNoZoom + 1> refunded;
  std::array<Count, kWaitCauses.size()> waits;
  std::array<Count, kWaitCauses.size()> time_waited;
  Count slot_time;
  InlineText<kMaxNameSize> tenant;  ///< Its id.
  InlineText<kMaxNameSize> domain;
};

inline std::uint64_t tier_tag(std::string_view tier) {
  return Key::of(KeyKind::counters, tier).low;
}

/// The levels of one process's store at its last sample. They outlast the process, so that what it
/// had yet to bill is not forgotten if it is killed.
struct alignas(64) ProcessRecord {
  Count owner;  ///< 0 if the record is free.
  std::atomic<Micros> renewed;
  Count journal_entries;  ///< Of a journal in its own memory.
  Count journal_units;    ///< Likewise.
  Count pending_units;
  Count recent_units;  ///< What may have joined those two since.
  Count leases;
  Count leased_units;
};

struct MetricsTotals {
  Count reload_failures;
  Count reload_is_failing;
  Count audit_losses;
  std::array<Count, kWaitBounds.size() + 1> waits;
  Count time_waited;
  std::array<Count, kActivitySeries.size()> activity;  ///< Of the series that are no levels.
  std::array<ProcessRecord, 1024> processes;

  Count& count_of(std::uint64_t StoreActivity::* member) {
    std::size_t i = 0;
    while (kActivitySeries[i].member != member) ++i;
    return activity[i];
  }
};

/// Thread-safe.
class MetricsTable {
 public:
  static absl::StatusOr<std::unique_ptr<MetricsTable>> open(const MetricsOptions& options);

  MetricsTable(Mapping mapping, std::size_t capacity);

  /// The row that counts this decision, which is made if need be.
  MetricsRow& row_of(const Decision& decision);

  MetricsDetails& details_of(const MetricsRow& row) const { return details_[&row - rows_]; }

  /// Starts to load what a consumer's decision will be counted in, while the store is asked.
  void anticipate(Key key, std::size_t zoom_place) const;

  /// Those that anything was counted in.
  std::vector<const MetricsRow*> rows() const;
  MetricsTotals& totals() const;
  std::size_t capacity() const { return capacity_; }

 private:
  struct Head;

  static std::size_t size_for(std::size_t capacity);
  static absl::StatusOr<std::unique_ptr<MetricsTable>> map_file(const MetricsOptions& options);

  std::size_t first_place(Key key) const { return (key.low >> 32) * 2 * row_count_ >> 32; }
  bool is_row_of(const MetricsRow& row, Key key, TenantKind kind, const Decision& decision) const;
  MetricsRow* find_or_add(Key key, TenantKind kind, const Decision& decision);
  std::uint32_t make_row(Key key, TenantKind kind, const Decision& decision);

  Mapping mapping_;
  std::size_t capacity_;
  std::size_t row_count_;
  Head* head_;
  MetricsRow* rows_;
  MetricsDetails* details_;
  std::atomic<std::uint32_t>* index_;  // Twice as many as rows. 0 is a free place.
  Key anonymous_key_ = Key::of(KeyKind::address, "");
  Key other_key_ = Owner::overflow().key;
};

}  // namespace tilegate::detail
