#pragma once

// Which limits would have served a given share of the callers without a refusal.

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/simulate/tally.hpp"

namespace tilegate::analysis {

/// The most that was asked for in any one of a series of periods.
class Peak {
 public:
  void add(std::int64_t period, Units units) {
    sum_ = add_to_total(period == period_ ? sum_ : 0, units);
    period_ = period;
    most_ = std::max(most_, sum_);
  }
  /// Takes back what was last added, and leaves the peak as it is.
  void refund(Units units) { sum_ -= units; }
  Units most() const { return most_; }

 private:
  std::int64_t period_ = 0;
  Units sum_ = 0;
  Units most_ = 0;
};

/// Whose limits they are: `Gold`, `anonymous`, or a consumer that has rules of its own.
std::string owner_of_limits(const Decision& decision, Scope scope = Scope::consumer);

/// The least limits that would serve all of one caller's requests.
class Needs {
 public:
  /// Of the present rate. The burst that is needed is worked out for each.
  static constexpr std::array<double, 8> kRateFactors = {1, 1.5, 2, 3, 5, 10, 20, 50};

  /// Under one allowance.
  struct Need {
    std::string owner;
    bool was_refused = false;
    std::array<double, kRateFactors.size()> bursts = {};
    std::array<Units, kMaxQuotas> limits = {};
  };

  void add(const Comparison& comparison);
  const std::map<const detail::Grant*, Need>& by_allowance() const { return needs_; }

 private:
  /// What a domain's counters would hold if they had no limit.
  struct Use {
    Micros updated = 0;
    std::array<double, kRateFactors.size()> backlogs = {};
    std::array<Peak, kMaxQuotas> quotas;
  };

  static void add_to_bucket(const Comparison& comparison, const Bucket& bucket, Use& use,
                            Need& need);

  std::map<const detail::Grant*, Need> needs_;
  std::map<std::pair<const detail::Grant*, std::string_view>, Use> uses_;
};

/// How to change one allowance. It has nothing set if enough of its callers are never refused.
struct Advice {
  struct BucketChange {
    double rate = 0;  ///< Units a second.
    Units burst = 0;
  };

  std::string owner;
  std::string rule;  ///< Empty for the only rule of most tiers.
  const Allowance* present = nullptr;
  std::size_t callers = 0;
  std::size_t refused = 0;            ///< Callers whom its limits refused at least once.
  std::size_t spared = 0;             ///< Callers who are never refused after the changes.
  std::vector<BucketChange> buckets;  ///< Any one of them will do.
  std::vector<Quota> quotas;          ///< All of them are needed.

  /// `raise burst from 100 to 400`; empty if nothing has to change.
  std::string text() const;
};

/// For each allowance that refused a caller, those that refused most first.
std::vector<Advice> advise(const std::vector<const Needs*>& callers, double percent);

}  // namespace tilegate::analysis
