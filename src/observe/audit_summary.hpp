#pragma once

// Refusals that are only counted, because a flood leaves no room to record them in full.

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tilegate/decision.hpp"

namespace tilegate::detail {

/// An exact count of refusals, and in bounded memory the consumers who had most of them.
/// Not thread-safe.
class RefusalSummary {
 public:
  struct Consumer {
    std::string id;
    std::string name;
    std::uint64_t refusals = 0;  ///< At least this many.
  };

  /// Counts `count` refusals like `first`, of which the last was at `until`.
  void add(const Decision& first, std::uint64_t count, Micros until) noexcept;

  std::uint64_t count() const { return count_; }
  std::uint64_t anonymous() const { return anonymous_; }
  Micros time() const { return time_; }
  Micros until() const { return until_; }

  /// The most refused comes first.
  std::vector<Consumer> consumers() const;

 private:
  static constexpr std::size_t kMaxConsumers = 512;

  void forget_least_refused_half();

  std::uint64_t count_ = 0;
  std::uint64_t anonymous_ = 0;
  Micros time_ = INT64_MAX;
  Micros until_ = INT64_MIN;
  absl::flat_hash_map<std::string, Consumer> consumers_;  // By id.
};

/// What the refusals of one summary have in common.
struct SummaryKey {
  explicit SummaryKey(const Decision& decision)
      : day(decision.time() / kDay),
        outcome(decision.unenforced().value_or(decision.outcome())),
        enforced(!decision.allowed()) {}

  friend bool operator<(const SummaryKey& a, const SummaryKey& b) {
    return std::tie(a.day, a.outcome, a.enforced) < std::tie(b.day, b.outcome, b.enforced);
  }

  std::int64_t day;
  Outcome outcome;
  bool enforced;
};

using RefusalSummaries = std::map<SummaryKey, RefusalSummary>;

}  // namespace tilegate::detail
