#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/simulate/callers.hpp"
#include "analysis/simulate/simulated_server.hpp"

namespace tilegate::analysis {

/// How the simulation's answers compare with the statuses in a log.
struct LogAgreement {
  std::uint64_t same = 0;
  std::uint64_t newly_refused = 0;  ///< Refused, with another status than the log's.
  std::uint64_t newly_served = 0;   ///< Served, where the log has 429.

  std::uint64_t requests() const { return same + newly_refused + newly_served; }
};

struct PoolSummary {
  std::int64_t slots = 0;
  std::uint64_t requests = 0;  ///< Those that asked for a slot.
  std::uint64_t waited = 0;
  std::uint64_t overloaded = 0;
  Micros longest_wait = 0;
  Micros slot_time = 0;
  Micros first_start = INT64_MAX;
  Micros last_end = 0;

  /// The share of its slots that were in use, from its first request to its last.
  double busy() const {
    if (last_end <= first_start) return 0;
    return static_cast<double>(slot_time) / static_cast<double>(slots * (last_end - first_start));
  }
};

struct Summary {
  Tally total;
  /// By consumer, load and domain.
  std::map<std::tuple<std::string, std::string, std::string>, Tally> rows;
  LogAgreement agreement;
  std::map<std::string, PoolSummary> pools;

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
    RecordedRequest recorded;
    Served served;
    Served baseline;  ///< Has no admission if there is no baseline.
  };

  struct Options {
    Sandbox* baseline = nullptr;  ///< Decides each request too, for comparison.
    Callers* callers = nullptr;   ///< Is told of each request.
    double seconds_a_unit = 0;    ///< The render time of a request whose log gives none.
    /// Hears of each request in the order of arrival, once it no longer waits.
    std::function<void(const Step&)> on_step = {};
  };

  Simulation(Sandbox& sandbox, Options options);

  void add(const RecordedRequest& recorded);
  /// Lets the requests that still wait come to their end.
  const Summary& finish();

 private:
  void spread_second();
  void start(RecordedRequest recorded);
  void advance_clock(const RecordedRequest& request);
  void count_ended_steps();
  void count(const Step& step);
  void compare_with_log(int logged_status, const http::Admission& admission);

  Sandbox& sandbox_;
  Options options_;
  std::vector<RecordedRequest> same_second_;
  std::deque<Step> steps_;  // It outlives the servers, whose callbacks write to it.
  SimulatedServer server_;
  std::optional<SimulatedServer> baseline_;
  Micros now_ = 0;
  Micros latest_ = 0;
  std::vector<http::Field> fields_;
  Summary summary_;
};

}  // namespace tilegate::analysis
