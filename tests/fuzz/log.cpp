#include <cmath>
#include <string>

#include "admin/error.hpp"
#include "analysis/traffic/traffic.hpp"
#include "fuzz/targets.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::fuzz {
namespace {

class CheckedTraffic final : public analysis::Traffic {
  using Traffic::Traffic;

  void on_bad_line(const analysis::Lines& /*file*/, bool /*is_log*/,
                   const analysis::BadLine& cause) override {
    require_no_key_in(cause.what());
  }
};

void require_sensible(const analysis::RecordedRequest& request) {
  constexpr Micros kYear2101 = 4'133'980'800 * kSecond;
  require(request.at >= 0 && request.at < kYear2101, "a time is one that the library counts");
  const double seconds = request.logged ? request.logged->seconds.value_or(0) : 0;
  require(std::isfinite(seconds) && seconds >= 0, "a response time is a duration");
}

}  // namespace

bool try_log(std::string_view input) try {
  static const test::TempDir folder;
  const std::string format(detail::take_until(input, '\n'));
  CheckedTraffic traffic({folder.write("log", std::string(input))}, {format});
  const bool has_requests = traffic.first_time().has_value();
  traffic.each(require_sensible);
  return has_requests && traffic.skipped_lines() == 0;
} catch (const admin::Error& failure) {
  require(*failure.what() != '\0', "a bad format or file has a message");
  return false;
}

}  // namespace tilegate::fuzz
