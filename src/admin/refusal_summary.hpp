#pragma once

// One consumer's refusals on one day: when, by which limit, and how many.

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "admin/json.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::admin {

struct RefusalDayQuery {
  std::string audit;     ///< The audit folder.
  std::string consumer;  ///< Its name or its id.
  absl::CivilDay day;
  /// Where the day begins and ends. Default: the zone of the audit trail's latest policy.
  std::optional<absl::TimeZone> zone = {};
};

/// Refusals that have one cause, with no pause of more than five minutes between them.
struct RefusalRun {
  Micros first = 0;  ///< Since the Unix epoch. `replay` at this time explains the run in full.
  Micros last = 0;
  std::uint64_t count = 0;
  std::string outcome;
  bool enforced = true;  ///< False if `enforce_percent` spared the requests.
  /// A flood left only a count, which may be too low. The members below are then empty.
  bool only_counted = false;
  std::string domain;
  std::string key;    ///< The name of the API key, if it has one.
  std::string rule;   ///< Such as `default/all-day`.
  std::string scope;  ///< Whose limit it was, such as `consumer` or `channel`.
  /// The limit that was short, such as `quota of 1000 a month`, or else the reason.
  std::string cause;

  Json json() const;
};

struct RefusalDay {
  absl::TimeZone zone;
  std::vector<RefusalRun> runs;  ///< By their first refusal.
  std::uint64_t count = 0;       ///< Of all runs.
  std::uint64_t unreadable_lines = 0;
  std::string first_unreadable;  ///< `FILE:LINE`
};

/// Reads the audit trail. Blocks on the disk. A day without refusals is not an error.
RefusalDay summarize_refusals(const RefusalDayQuery& query);

}  // namespace tilegate::admin
