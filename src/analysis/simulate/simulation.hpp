#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/simulate/callers.hpp"

namespace tilegate::analysis {

/// How the simulation's answers compare with the statuses in a log.
struct LogAgreement {
  std::uint64_t same = 0;
  std::uint64_t newly_refused = 0;  ///< Refused, with another status than the log's.
  std::uint64_t newly_served = 0;   ///< Served, where the log has 429.

  std::uint64_t requests() const { return same + newly_refused + newly_served; }
};

struct Summary {
  Tally total;
  /// By consumer, load and domain.
  std::map<std::tuple<std::string, std::string, std::string>, Tally> rows;
  LogAgreement agreement;

  // Requests that make the result less reliable.
  std::uint64_t out_of_order = 0;  ///< Their time goes back too far.
  std::uint64_t unknown_callers =
      0;  ///< The log shows them as served; the policy has no such caller.
  std::uint64_t missing_bodies = 0;  ///< Their price depends on a body, which a log lacks.
};

/// Decides recorded requests at their recorded times, and sums up the outcomes.
class Simulation {
 public:
  struct Step {
    http::Admission admission;
    std::optional<http::Admission> baseline;
  };

  /// `baseline` decides each request too, for comparison, and `callers` is told of each request.
  /// Either may be null.
  Simulation(Sandbox& sandbox, Sandbox* baseline, Callers* callers)
      : sandbox_(sandbox), baseline_(baseline), callers_(callers) {}

  Step decide(const RecordedRequest& recorded);
  const Summary& summary() const { return summary_; }

 private:
  void advance_clock(const RecordedRequest& request);
  void compare_with_log(int logged_status, const http::Admission& admission);

  Sandbox& sandbox_;
  Sandbox* baseline_;
  Callers* callers_;
  Micros now_ = 0;
  Micros latest_ = 0;
  std::vector<http::Field> fields_;
  Summary summary_;
};

}  // namespace tilegate::analysis
