// The most CPU time and memory that one request of tests/data/hostile-requests.txt takes.

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "contest.hpp"
#include "support/hostile_requests.hpp"

namespace tilegate::bench {
namespace {

/// A line of /proc/self/status, such as `VmRSS:`.
double status_megabytes(std::string_view name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

// Both first return free memory to the kernel, so that a request pays for each page that it uses.

double peak_megabytes(const http::Filter& filter, const http::Request& request) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << 5;  // Resets the peak.
  const double before = status_megabytes("VmRSS:");
  benchmark::DoNotOptimize(filter.admit(request).status());
  return status_megabytes("VmHWM:") - before;
}

double cpu_milliseconds(const http::Filter& filter, const http::Request& request) {
  malloc_trim(0);
  const std::clock_t before = std::clock();
  benchmark::DoNotOptimize(filter.admit(request).status());
  return 1000.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

struct WorstCase {
  std::string name;
  bool has_body;
  bool has_wrong_key;
  double (*measure)(const http::Filter&, const http::Request&);
  double target;
};

/// Each request's figure is its median over the rounds.
Finding find_worst(const WorstCase& wanted, const Effort& effort) {
  const http::Filter filter = test::open_filter_of_every_protocol();
  const http::FilterOptions limits;
  const std::vector<http::Field> wrong_key = {{"X-Api-Key", "wrong"}};
  std::vector<std::pair<double, std::string>> ranking;
  for (const auto& hostile : test::hostile_requests(limits.max_target_size, limits.max_body_size)) {
    if (hostile.body.empty() == wanted.has_body) continue;
    http::Request request = hostile.request();
    if (wanted.has_wrong_key) request.headers = wrong_key;
    std::vector<double> rounds(static_cast<std::size_t>(effort.rounds));
    for (double& round : rounds) round = wanted.measure(filter, request);
    ranking.emplace_back(median(rounds), hostile.name);
  }
  std::sort(ranking.begin(), ranking.end(), std::greater<>());
  std::string detail = fmt::format("of {}: {}", ranking.size(), ranking.at(0).second);
  for (std::size_t i = 1; i < 4; ++i) {
    detail += fmt::format("; {} {:.2f}", ranking.at(i).second, ranking.at(i).first);
  }
  return {Goal::at_most, wanted.target, ranking[0].first, detail};
}

}  // namespace

void add_worst_requests(Measurements& all) {
  for (const WorstCase& wanted : {
           WorstCase{"worst URL, ms", false, false, cpu_milliseconds, 2},
           WorstCase{"worst body, ms", true, false, cpu_milliseconds, 30},
           WorstCase{"worst body, MB", true, false, peak_megabytes, 32},
           WorstCase{"worst URL with a wrong key, ms", false, true, cpu_milliseconds, 2},
           WorstCase{"worst body with a wrong key, ms", true, true, cpu_milliseconds, 30},
           WorstCase{"worst body with a wrong key, MB", true, true, peak_megabytes, 32},
       }) {
    all.push_back({wanted.name, [=](const Effort& effort) { return find_worst(wanted, effort); }});
  }
}

}  // namespace tilegate::bench
