#include "analysis/simulate/simulation.hpp"

#include <algorithm>

namespace tilegate::analysis {
namespace {

constexpr std::size_t kMostSpread = 100'000;

void count_in_pool(const Served& served, std::map<std::string, PoolSummary>& pools) {
  const Decision& decision = served.admission->decision();
  const bool is_overloaded = decision.outcome() == Outcome::overloaded;
  if (decision.pool().empty() || !(decision.allowed() || is_overloaded)) return;
  PoolSummary& pool = pools[std::string(decision.pool())];
  pool.slots = decision.internals().state.pool()->definition->slots;
  ++pool.requests;
  pool.overloaded += is_overloaded ? 1 : 0;
  if (is_overloaded) return;
  const Micros start = decision.time() + decision.waited();
  pool.waited += decision.pool_wait() > 0 ? 1U : 0U;
  pool.longest_wait = std::max(pool.longest_wait, decision.pool_wait());
  pool.slot_time += served.render_time;
  pool.first_start = std::min(pool.first_start, start);
  pool.last_end = std::max(pool.last_end, start + served.render_time);
}

}  // namespace

Simulation::Simulation(Sandbox& sandbox, Options options)
    : sandbox_(sandbox), options_(std::move(options)), server_(sandbox, options_.seconds_a_unit) {
  if (options_.baseline != nullptr) baseline_.emplace(*options_.baseline, options_.seconds_a_unit);
}

void Simulation::add(const RecordedRequest& recorded) {
  const bool may_spread =
      recorded.logged && recorded.at % kSecond == 0 && !sandbox_.policy().compiled().pools.empty();
  if (!same_second_.empty() &&
      (recorded.at != same_second_.front().at || same_second_.size() == kMostSpread)) {
    spread_second();
  }
  may_spread ? same_second_.push_back(recorded) : start(recorded);
}

/// Requests that a log puts at one whole second would otherwise all queue behind each other.
void Simulation::spread_second() {
  const auto count = static_cast<Micros>(same_second_.size());
  Micros place = 0;
  for (RecordedRequest& recorded : same_second_) {
    recorded.at += place++ * kSecond / count;
    start(std::move(recorded));
  }
  same_second_.clear();
}

const Summary& Simulation::finish() {
  spread_second();
  server_.drain();
  if (baseline_) baseline_->drain();
  count_ended_steps();
  return summary_;
}

void Simulation::advance_clock(const RecordedRequest& request) {
  // Servers write a line when the response ends, or later from a buffer, so logs are never quite
  // in order. Holding the time keeps a bucket from being refilled twice.
  const Micros tolerance = request.logged ? 10 * kMinute : kClockTolerance;
  if (request.at < latest_ - tolerance) ++summary_.out_of_order;
  latest_ = std::max(latest_, request.at);
  const bool is_late = request.logged && request.at < now_ && request.at >= now_ - tolerance;
  if (!is_late) now_ = request.at;
  server_.advance_to(now_);
  if (baseline_) baseline_->advance_to(now_);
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

void Simulation::start(RecordedRequest recorded) {
  advance_clock(recorded);
  Step& step = steps_.emplace_back(Step{std::move(recorded), {}, {}});
  const http::Request request = step.recorded.view(fields_);
  server_.serve(step.recorded, request, step.served);
  if (baseline_) baseline_->serve(step.recorded, request, step.baseline);
  count_ended_steps();
}

void Simulation::count_ended_steps() {
  for (; !steps_.empty(); steps_.pop_front()) {
    const Step& step = steps_.front();
    if (!step.served.admission || (baseline_ && !step.baseline.admission)) return;
    count(step);
    if (options_.on_step) options_.on_step(step);
  }
}

void Simulation::count(const Step& step) {
  const RecordedRequest& recorded = step.recorded;
  const http::Request request = recorded.view(fields_);
  const Decision& decision = step.served.admission->decision();
  const Comparison comparison = {decision, step.served.asked,
                                 baseline_ ? &step.baseline.admission->decision() : nullptr};
  if (recorded.logged) {
    compare_with_log(recorded.logged->status, *step.served.admission);
    if (sandbox_.filter().needs_body(request)) ++summary_.missing_bodies;
  }
  summary_.total.add(comparison);
  summary_.rows[{std::string(decision.consumer()), recorded.load, std::string(decision.domain())}]
      .add(comparison);
  count_in_pool(step.served, summary_.pools);
  if (options_.callers != nullptr) options_.callers->add(recorded, request, comparison);
}

}  // namespace tilegate::analysis
