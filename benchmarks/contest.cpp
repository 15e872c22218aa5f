#include "contest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace tilegate::bench {
namespace {

/// Keeps the last run's nanoseconds for each iteration.
class Stopwatch final : public benchmark::BenchmarkReporter {
 public:
  explicit Stopwatch(bool wall_clock) : wall_clock_(wall_clock) {}

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    nanoseconds = wall_clock_ ? runs.at(0).GetAdjustedRealTime() : runs.at(0).GetAdjustedCPUTime();
  }

  double nanoseconds = 0;

 private:
  bool wall_clock_;
};

double time_a_turn(const Body& body, int threads, const Contest& contest, const Effort& effort) {
  benchmark::ClearRegisteredBenchmarks();
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns what is registered.
  auto* turn = benchmark::RegisterBenchmark("turn", body);
  turn->Threads(threads)->MinTime(effort.seconds_a_turn);
  if (contest.waits) turn->UseRealTime();
  Stopwatch stopwatch(contest.waits);
  benchmark::RunSpecifiedBenchmarks(&stopwatch);
  return stopwatch.nanoseconds;
}

Finding hold(const Contest& contest, const Effort& effort) {
  Finding finding = {contest.goal, contest.target};
  if (!contest.peer) return finding;
  const Body ours = contest.ours();
  const Body peer = contest.peer();
  std::vector<double> our_times;
  std::vector<double> peer_times;
  std::vector<double> ratios;
  for (int round = 0; round < effort.rounds; ++round) {
    our_times.push_back(time_a_turn(ours, contest.threads, contest, effort));
    peer_times.push_back(
        time_a_turn(peer, contest.peer_threads.value_or(contest.threads), contest, effort));
    const double ratio = our_times.back() / peer_times.back();
    ratios.push_back(contest.goal == Goal::at_most ? ratio : 1 / ratio);
  }
  finding.value = median(ratios);
  finding.detail = fmt::format("{:.0f} ns against {:.0f}", median(our_times), median(peer_times));
  return finding;
}

}  // namespace

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

Measurement measurement_of(Contest contest) {
  std::string name = contest.name;
  return {std::move(name),
          [contest = std::move(contest)](const Effort& effort) { return hold(contest, effort); }};
}

}  // namespace tilegate::bench
