#pragma once

// What the bills are made of: usage by day, domain, key, layer and outcome.

#include <absl/time/civil_time.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/policy/policy.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::admin {

enum class HistoryColumn : std::uint8_t { day, domain, key, layer, outcome };

inline constexpr std::array<std::string_view, 5> kHistoryColumnNames = {"day", "domain", "key",
                                                                        "layer", "outcome"};

constexpr std::string_view to_string(HistoryColumn column) {
  return kHistoryColumnNames[static_cast<std::size_t>(column)];
}

/// Reads a list such as `day,layer`. Fails, as an invalid option `by`, on any other name.
std::vector<HistoryColumn> parse_history_columns(std::string_view list);

/// Give a period, or days, or neither for each consumer's current billing period.
struct HistoryQuery {
  std::vector<HistoryColumn> by;  ///< Empty gives one total for each consumer.
  std::optional<Month> period = {};
  /// The first day, in the policy's time zone. Default: the start of the period that holds `to`.
  std::optional<absl::CivilDay> from = {};
  std::optional<absl::CivilDay> to = {};  ///< The last day, which is included. Default: today.
  std::string consumer = {};              ///< Empty selects all.
  std::string domain = {};                ///< Empty selects all.
};

/// What stands in `key`, `layer` and `outcome` for units that are billed and that no recorded
/// request or adjustment explains. Such a row has no day, and its units may be negative.
inline constexpr std::string_view kUnexplained = "(unexplained)";

/// A column that the query does not ask for is empty.
struct HistoryRow {
  std::string consumer;
  std::string consumer_id;
  std::string day;  ///< As `2026-12-28`.
  std::string domain;
  std::string key;      ///< Empty for a key without a name, and for a caller that the host named.
  std::string layer;    ///< Empty for requests that name none. `(other)` stands for many names.
  std::string outcome;  ///< The name of an `Outcome`, or `(adjustment)`.
  std::int64_t requests = 0;
  Units units = 0;
  bool unexplained = false;

  const std::string& cell(HistoryColumn column) const;
};

struct HistoryReport {
  /// By consumer, and then by the query's columns. The rows of a whole period add up to its bill.
  std::vector<HistoryRow> rows;
  /// Unexplained units of periods that the query's days cover only in part. No row holds them.
  Units unexplained_elsewhere = 0;
};

/// Blocks on the store. Fails with `FailedPrecondition` if the store was not opened with
/// `history=on`. A name that neither the policy nor the store knows is `NotFound`.
HistoryReport report_history(const Policy& policy, CounterStore& store, const HistoryQuery& query,
                             Instant now);

}  // namespace tilegate::admin
