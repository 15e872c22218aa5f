#include "analysis/simulate/simulated_server.hpp"

#include <algorithm>
#include <cmath>

namespace tilegate::analysis {

bool SimulatedServer::step(Micros limit) {
  const Micros due = sandbox_.filter().queue()->run_due().value_or(INT64_MAX);
  const Micros render_end = rendering_.empty() ? INT64_MAX : rendering_.begin()->first;
  const Micros next = std::min(due, render_end);
  if (next == INT64_MAX || next > limit) return false;
  sandbox_.clock().set(std::max(next, sandbox_.clock().now().monotonic));
  if (next == render_end) rendering_.extract(rendering_.begin()).mapped()->finish();
  return true;
}

void SimulatedServer::advance_to(Micros time) {
  if (time < sandbox_.clock().now().monotonic - kClockTolerance) drain();
  while (step(time)) {
  }
  sandbox_.clock().set(time);
}

void SimulatedServer::drain() {
  while (step(INT64_MAX)) {
  }
}

Micros SimulatedServer::render_time(const RecordedRequest& recorded, Price price) const {
  constexpr double kLongest = 86'400;
  const std::optional<LoggedResponse>& logged = recorded.logged;
  // A refusal's time says nothing of the render.
  const bool is_timed = logged && logged->seconds && logged->status != 429;
  const double seconds =
      is_timed ? *logged->seconds : static_cast<double>(price.bucket) * seconds_a_unit_;
  return std::llround(std::min(seconds, kLongest) * kSecond);
}

void SimulatedServer::serve(const RecordedRequest& recorded, const http::Request& request,
                            Served& result) {
  WaitOptions options;
  options.defer_slot = recorded.logged && recorded.logged->cache_hit;
  sandbox_.filter().admit_or_wait(
      request, options, [this, &recorded, &result](http::Admission decided) {
        result.admission = std::make_shared<http::Admission>(std::move(decided));
        http::Admission& admission = *result.admission;
        result.asked = admission.decision().price();
        if (recorded.logged) {
          Result logged;
          logged.status = recorded.logged->status;
          logged.cache_hit = recorded.logged->cache_hit;
          admission.settle(logged);
        }
        if (admission.answered() || admission.decision().pool().empty() || admission.needs_slot())
          return;
        result.render_time = render_time(recorded, result.asked);
        rendering_.emplace(sandbox_.clock().now().monotonic + result.render_time, result.admission);
      });
}

}  // namespace tilegate::analysis
