#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tilegate/decision.hpp"

namespace tilegate::analysis {

/// The decision on one request, and the baseline's if there is one.
struct Comparison {
  const Decision& decision;            ///< Settled, if a log says how the request ended.
  Price asked;                         ///< Before settling.
  const Decision* baseline = nullptr;  ///< Under the policy that it is compared with.
};

struct Tally {
  std::uint64_t requests = 0;
  std::array<std::uint64_t, kOutcomeNames.size()> outcomes = {};
  std::uint64_t unenforced = 0;
  Units cost = 0;  ///< Of the requests that were served.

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
