#pragma once

// Comparisons within one run. A machine's speed drifts, so two contestants take turns, each round
// gives a ratio, and the median ratio is the result.

#include <benchmark/benchmark.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tilegate::bench {

using Body = std::function<void(benchmark::State&)>;

/// Sets up what it needs, untimed, and returns the loop to time. Null for a peer that is absent.
using Contestant = std::function<Body()>;

enum class Goal {
  at_least,  ///< Of a contest: the peer's time over ours.
  at_most,   ///< Of a contest: our time over the peer's.
};

struct Finding {
  Goal goal = Goal::at_least;
  std::optional<double> target = {};  ///< None for a figure that is only reported.
  std::optional<double> value = {};   ///< None if the peer is absent.
  std::string detail = {};            ///< The figures behind it, for people.
};

struct Contest {
  std::string name;
  Goal goal;
  std::optional<double> target;
  Contestant ours;
  Contestant peer;
  int threads = 1;
  bool waits = false;  ///< Timed by the wall clock, since it waits for threads or a server.
  std::optional<int> peer_threads = {};  ///< If the peer has another number than ours.
};

struct Effort {
  int rounds;
  double seconds_a_turn;
};

/// One line of the report.
struct Measurement {
  std::string name;
  std::function<Finding(const Effort&)> take;
};

using Measurements = std::vector<Measurement>;

Measurement measurement_of(Contest contest);

double median(std::vector<double> values);

void add_deployed_contests(Measurements& all);
void add_store_contests(Measurements& all);
void add_gate_contests(Measurements& all);
void add_scale_contests(Measurements& all);
void add_tail_latencies(Measurements& all);
void add_worst_requests(Measurements& all);
void add_redis_contests(Measurements& all);
void add_history_contests(Measurements& all);

}  // namespace tilegate::bench
