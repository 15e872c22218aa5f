#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>

#include "tilegate/decision.hpp"

namespace tilegate::analysis {

/// The decision on one request, and the baseline's if there is one.
struct Comparison {
  const Decision& decision;            ///< Settled, if a log says how the request ended.
  Price asked;                         ///< Before settling.
  const Decision* baseline = nullptr;  ///< Under the policy that it is compared with.
};

/// The outcomes that a report tells apart. One that is not enforced counts as if it were.
enum class OutcomeGroup : std::uint8_t {
  served,
  waited,
  rate_limited,
  quota_exhausted,
  overloaded,
  other
};

inline constexpr std::array<std::string_view, 6> kOutcomeGroupNames = {
    "served", "waited", "rate_limited", "quota_exhausted", "overloaded", "other"};

OutcomeGroup group_of(const Decision& decision);

/// An amount for each `OutcomeGroup`.
struct ByOutcome {
  double& operator[](OutcomeGroup group) { return amounts[static_cast<std::size_t>(group)]; }
  double operator[](OutcomeGroup group) const { return amounts[static_cast<std::size_t>(group)]; }
  void add(const ByOutcome& other) {
    for (std::size_t i = 0; i < amounts.size(); ++i) amounts[i] += other.amounts[i];
  }
  double total() const { return std::accumulate(amounts.begin(), amounts.end(), 0.0); }
  double refused() const { return total() - amounts[0] - amounts[1]; }

  std::array<double, kOutcomeGroupNames.size()> amounts = {};
};

struct Tally {
  std::uint64_t requests = 0;
  std::array<std::uint64_t, kOutcomeNames.size()> outcomes = {};
  std::uint64_t unenforced = 0;
  Units cost = 0;            ///< Of the requests that were served.
  std::uint64_t waited = 0;  ///< Of those too. It counts a wait that was not enforced.
  Micros longest_wait = 0;

  // Against the baseline, if there is one.
  std::uint64_t newly_refused = 0;
  std::uint64_t newly_served = 0;
  Units baseline_cost = 0;

  void add(const Comparison& comparison);
  void add(const Tally& other);

  std::uint64_t served() const { return outcomes[static_cast<std::size_t>(Outcome::allowed)]; }
  std::uint64_t refused() const { return requests - served(); }
  Units cost_change() const { return cost - baseline_cost; }
  bool changed() const { return newly_refused > 0 || newly_served > 0 || cost_change() != 0; }
  /// `+120 (+5.0%)`
  std::string cost_change_text() const;
};

}  // namespace tilegate::analysis
