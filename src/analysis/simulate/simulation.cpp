#include "analysis/simulate/simulation.hpp"

#include <algorithm>

namespace tilegate::analysis {
namespace {

void settle_as_logged(http::Admission& admission, const RecordedRequest& request) {
  if (!request.logged) return;
  Result result;
  result.status = request.logged->status;
  result.cache_hit = request.logged->cache_hit;
  admission.settle(result);
}

}  // namespace

void Simulation::advance_clock(const RecordedRequest& request) {
  // Servers write a line when the response ends, or later from a buffer, so logs are never quite
  // in order. Holding the time keeps a bucket from being refilled twice.
  const Micros tolerance = request.logged ? 10 * kMinute : kClockTolerance;
  if (request.at < latest_ - tolerance) ++summary_.out_of_order;
  latest_ = std::max(latest_, request.at);
  const bool is_late = request.logged && request.at < now_ && request.at >= now_ - tolerance;
  if (!is_late) now_ = request.at;
  sandbox_.clock().set(now_);
  if (baseline_ != nullptr) baseline_->clock().set(now_);
}

void Simulation::compare_with_log(int logged_status, const http::Admission& admission) {
  LogAgreement& agreement = summary_.agreement;
  const Decision& decision = admission.decision();
  // If the request is let through, any status but 429 may be the server's own.
  if (decision.allowed()) {
    ++(logged_status == 429 ? agreement.newly_served : agreement.same);
  } else {
    ++(logged_status == admission.status() ? agreement.same : agreement.newly_refused);
  }
  if (decision.outcome() == Outcome::unauthenticated && logged_status < 400) {
    ++summary_.unknown_callers;
  }
}

Simulation::Step Simulation::decide(const RecordedRequest& recorded) {
  advance_clock(recorded);
  const http::Request request = recorded.view(fields_);
  Step step = {sandbox_.filter().admit(request), std::nullopt};
  const Decision& decision = step.admission.decision();
  Comparison comparison = {decision, decision.price()};
  settle_as_logged(step.admission, recorded);
  if (baseline_ != nullptr) {
    settle_as_logged(step.baseline.emplace(baseline_->filter().admit(request)), recorded);
    comparison.baseline = &step.baseline->decision();
  }
  if (recorded.logged) {
    compare_with_log(recorded.logged->status, step.admission);
    if (sandbox_.filter().needs_body(request)) ++summary_.missing_bodies;
  }
  summary_.total.add(comparison);
  summary_.rows[{std::string(decision.consumer()), recorded.load, std::string(decision.domain())}]
      .add(comparison);
  if (callers_ != nullptr) callers_->add(recorded, request, comparison);
  return step;
}

}  // namespace tilegate::analysis
