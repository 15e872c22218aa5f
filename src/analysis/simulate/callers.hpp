#pragma once

// What each consumer, and each anonymous address, asked for and got.

#include <absl/container/node_hash_map.h>

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/sandbox.hpp"
#include "analysis/simulate/advice.hpp"
#include "analysis/simulate/tally.hpp"
#include "analysis/simulate/timeline.hpp"
#include "analysis/simulate/zoom_profile.hpp"
#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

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
  Needs needs;
  std::string tier;  ///< As `owner_of_limits`; empty if it got to no limits.

  /// `198.18.0.1 (viewer)`
  std::string label() const { return load.empty() ? name : name + " (" + load + ')'; }
  /// `6-11` for a caller that covers the same ground at those zooms; else empty.
  std::string sweep_text() const;
};

/// The requests that one limit delayed or refused.
struct LimitRecord {
  ByOutcome requests;
  std::set<const CallerRecord*> callers;
  Micros first = 0;
  Micros last = 0;
};

class Callers {
 public:
  /// What to keep beyond counts and peaks.
  struct Detail {
    bool zooms = false;
    bool times = false;  ///< Also what each limit did.
    bool needs = false;
  };

  Callers(const Sandbox& sandbox, Detail detail) : sandbox_(sandbox), detail_(detail) {}

  void add(const RecordedRequest& recorded, const http::Request& request,
           const Comparison& comparison);

  /// The largest first.
  std::vector<const CallerRecord*> by_demand() const;
  /// The callers whose results differ from the baseline: newly refused first, then by change of
  /// cost.
  std::vector<const CallerRecord*> by_change() const;
  /// Needs `Detail::needs`.
  std::vector<Advice> advice(double percent) const;
  /// Of all callers together.
  const Timeline& timeline() const { return timeline_; }
  /// Requests by their zoom.
  const std::map<int, ByOutcome>& zooms() const { return zooms_; }
  /// By whose limit it is, and by its description.
  const std::map<std::pair<std::string, std::string>, LimitRecord>& limits() const {
    return limits_;
  }

 private:
  std::string anonymous_name(const http::Request& request) const;

  const Sandbox& sandbox_;
  Detail detail_;
  absl::node_hash_map<std::tuple<std::string, std::string, bool>, CallerRecord> records_;
  Timeline timeline_;
  std::map<int, ByOutcome> zooms_;
  std::map<std::pair<std::string, std::string>, LimitRecord> limits_;
};

}  // namespace tilegate::analysis
