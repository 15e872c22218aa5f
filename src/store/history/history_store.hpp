#pragma once

// Where the usage history is kept. docs/reference/history.md describes the stored formats.

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>
#include <absl/time/civil_time.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/limits/quota.hpp"

namespace tilegate::detail {

/// How many layer names that the policy does not list are kept for a consumer and period.
inline constexpr std::size_t kMostUnlistedLayers = 100;
/// Stands for the layers whose names are not kept.
inline constexpr std::string_view kOtherLayers = "(other)";
/// Stands for the layers of a request that may use all of them.
inline constexpr std::string_view kAllLayers = "(all)";
/// The outcome of a credit or a debit.
inline constexpr std::string_view kAdjustment = "(adjustment)";

/// Each may be negative, as after a refund.
struct HistoryCounts {
  std::int64_t requests = 0;        ///< Each is counted for one of its layers.
  std::int64_t layer_requests = 0;  ///< Each is counted for all of its layers.
  Units units = 0;

  HistoryCounts& operator+=(const HistoryCounts& more) {
    const auto sum = [](Units a, Units b) { return std::clamp(a + b, -kMaxTotal, kMaxTotal); };
    return *this = {sum(requests, more.requests), sum(layer_requests, more.layer_requests),
                    sum(units, more.units)};
  }
};

/// A row of the history, or an addition to one.
struct HistoryEntry {
  Month period;
  std::string consumer;  ///< Its id.
  absl::CivilDay day;
  std::string domain;
  std::string key;
  std::string outcome;
  std::string layer;
  bool listed = true;  ///< If not, the layer is one of at most `kMostUnlistedLayers`.
  HistoryCounts counts = {};
};

/// Thread-safe. Every call blocks on the disk or the network.
class HistoryStore {
 public:
  using Visit = absl::FunctionRef<void(const HistoryEntry&)>;

  virtual ~HistoryStore() = default;

  /// Adds the entries, and removes them from the list. After a failure, those are left that have
  /// certainly not been added. So trying again counts nothing twice.
  virtual absl::Status add(std::vector<HistoryEntry>& entries) = 0;

  /// Visits a period's rows in no order: those of the consumer with this id, or all if it is empty.
  virtual absl::Status read(Month period, const std::string& consumer, Visit visit) = 0;
};

/// For a store that has no `history_store`.
inline absl::Status keeps_no_history() {
  return absl::FailedPreconditionError(
      "this store keeps no usage history; add `history=on` to its file: or redis: URL, here and "
      "for the servers");
}

}  // namespace tilegate::detail
