#include <cmath>
#include <optional>

#include "admin/error.hpp"
#include "analysis/traffic/access_log.hpp"
#include "analysis/traffic/json_log.hpp"
#include "analysis/traffic/trace.hpp"
#include "fuzz/targets.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::fuzz {
namespace {

void require_sensible(const analysis::RecordedRequest& request) {
  constexpr Micros kYear2101 = 4'133'980'800 * kSecond;
  require(request.at >= 0 && request.at < kYear2101, "a time is one that the library counts");
  const double seconds = request.logged ? request.logged->seconds.value_or(0) : 0;
  require(std::isfinite(seconds) && seconds >= 0, "a response time is a duration");
}

}  // namespace

void try_log(std::string_view input) {
  std::optional<analysis::AccessLogParser> log;
  try {
    log.emplace(detail::take_until(input, '\n'));
  } catch (const admin::Error& failure) {
    return require(*failure.what() != '\0', "a bad format has a message");
  }
  while (!input.empty()) {
    const std::string_view line = detail::take_until(input, '\n');
    try {
      const bool is_trace = detail::starts_with(line, "{") && !analysis::is_json_log(line);
      const std::optional<analysis::RecordedRequest> request =
          is_trace ? analysis::parse_trace_line(line, true, analysis::kDefaultStart)
                   : log->parse(line);
      if (request) require_sensible(*request);
    } catch (const analysis::BadLine& bad) {
      require(*bad.what() != '\0', "a bad line has a message");
    }
  }
}

}  // namespace tilegate::fuzz
