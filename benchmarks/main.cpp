// tilegate-benchmarks [--quick] [--json] [PART OF A NAME]

#include <fmt/format.h>

#include <cstdio>
#include <string_view>

#include "contest.hpp"

namespace tilegate::bench {
namespace {

std::optional<bool> is_met(const Finding& finding) {
  if (!finding.value || !finding.target) return std::nullopt;
  return finding.goal == Goal::at_least ? *finding.value >= *finding.target
                                        : *finding.value <= *finding.target;
}

void print_json(const std::string& name, const Finding& finding) {
  const std::optional<bool> met = is_met(finding);
  fmt::print(R"({{"name": "{}", "ratio": {}, "target": {}, "met": {}}})"
             "\n",
             name, finding.value ? fmt::format("{:.3f}", *finding.value) : "null",
             finding.target ? fmt::format("{}", *finding.target) : "null",
             met ? fmt::format("{}", *met) : "null");
}

void print_row(const std::string& name, const Finding& finding) {
  const std::string target =
      finding.target
          ? fmt::format("{} {}", finding.goal == Goal::at_least ? ">=" : "<=", *finding.target)
          : "";
  fmt::print("{:<52} {:>7} {:<8} {:<6} {}\n", name,
             finding.value ? fmt::format("{:.2f}", *finding.value) : "absent", target,
             is_met(finding).value_or(true) ? "" : "MISSED", finding.detail);
}

int run(const std::vector<std::string_view>& arguments) {
  Effort effort = {15, 0.1};
  auto* print = print_row;
  std::string_view wanted;
  for (const std::string_view argument : arguments) {
    if (argument == "--quick") {
      effort = {3, 0.02};
    } else if (argument == "--json") {
      print = print_json;
    } else if (argument.substr(0, 1) != "-") {
      wanted = argument;
    } else {
      fmt::print(stderr, "usage: tilegate-benchmarks [--quick] [--json] [PART OF A NAME]\n");
      return 2;
    }
  }

  Measurements all;
  add_deployed_contests(all);
  add_tail_latencies(all);
#ifdef TILEGATE_ALL_CONTESTS
  add_store_contests(all);
  add_gate_contests(all);
  add_scale_contests(all);
  add_worst_requests(all);
#endif
#ifdef TILEGATE_REDIS_CONTESTS
  add_redis_contests(all);
#endif
#ifdef TILEGATE_HISTORY_CONTESTS
  add_history_contests(all);
#endif
  for (const Measurement& measurement : all) {
    if (measurement.name.find(wanted) == std::string::npos) continue;
    print(measurement.name, measurement.take(effort));
    std::fflush(stdout);
  }
  return 0;
}

}  // namespace
}  // namespace tilegate::bench

int main(int argc, char** argv) {
  try {
    return tilegate::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tilegate-benchmarks: %s\n", error.what());
    return 1;
  }
}
