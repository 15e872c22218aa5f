#pragma once

// What each consumer, and each anonymous address, asked for and got.

#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/sandbox.hpp"
#include "analysis/simulate/tally.hpp"
#include "analysis/simulate/timeline.hpp"
#include "analysis/simulate/zoom_profile.hpp"
#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

/// The most that was asked for in any one of a series of periods.
class Peak {
 public:
  void add(std::int64_t period, Units units) {
    sum_ = add_to_total(period == period_ ? sum_ : 0, units);
    period_ = period;
    most_ = std::max(most_, sum_);
  }
  Units most() const { return most_; }

 private:
  std::int64_t period_ = 0;
  Units sum_ = 0;
  Units most_ = 0;
};

struct CallerRecord {
  std::string name;  ///< A consumer's, or else an address, a network or a session's digest.
  std::string load;
  bool is_consumer = false;
  Tally tally;
  Units demand = 0;  ///< The cost of all that it asked for, refused or not.
  Peak second;       ///< In the bucket's units.
  Peak minute;       ///< In the bucket's units.
  Peak day;          ///< In the quotas' units.
  ZoomProfile zooms;
  Timeline timeline;

  /// `198.18.0.1 (viewer)`
  std::string label() const { return load.empty() ? name : name + " (" + load + ')'; }
  /// `6-11` for a caller that covers the same ground at those zooms; else empty.
  std::string sweep_text() const;
};

class Callers {
 public:
  /// What to keep beyond counts and peaks.
  struct Detail {
    bool zooms = false;
    bool times = false;
  };

  Callers(const Sandbox& sandbox, Detail detail) : sandbox_(sandbox), detail_(detail) {}

  void add(const RecordedRequest& recorded, const http::Request& request,
           const Comparison& comparison);

  /// The largest first.
  std::vector<const CallerRecord*> by_demand() const;
  /// The callers whose results differ from the baseline: newly refused first, then by change of
  /// cost.
  std::vector<const CallerRecord*> by_change() const;
  /// Of all callers together.
  const Timeline& timeline() const { return timeline_; }

 private:
  std::string anonymous_name(const http::Request& request) const;

  const Sandbox& sandbox_;
  Detail detail_;
  absl::node_hash_map<std::tuple<std::string, std::string, bool>, CallerRecord> records_;
  Timeline timeline_;
};

}  // namespace tilegate::analysis
