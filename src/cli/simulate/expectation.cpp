#include "cli/simulate/expectation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "admin/text.hpp"
#include "tilegate/cost/detail/names.hpp"

namespace tilegate::cli {
namespace {

struct Measure {
  double value = 0;
  std::optional<double> whole = {};  ///< What a percentage is of, if it can be one.
  bool needs_baseline = false;
};

std::map<std::string_view, Measure> measures_of(const Tally& tally) {
  const auto real = [](auto count) { return static_cast<double>(count); };
  const double requests = real(tally.requests);
  std::map<std::string_view, Measure> measures = {
      {"requests", {requests}},
      {"refused", {real(tally.refused()), requests}},
      {"unenforced", {real(tally.unenforced), requests}},
      {"waited", {real(tally.waited), requests}},
      {"longest_wait_ms", {real(millis_rounded_up(tally.longest_wait))}},
      {"cost", {real(tally.cost)}},
      {"newly_refused", {real(tally.newly_refused), requests, true}},
      {"newly_served", {real(tally.newly_served), requests, true}},
      {"cost_change", {real(tally.cost_change()), real(tally.baseline_cost), true}}};
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    measures[kOutcomeNames[i]] = {real(tally.outcomes[i]), requests};
  }
  return measures;
}

}  // namespace

std::string Finding::found_text() const {
  if (!value) return "no such caller made a request";
  return is_percent ? fmt::format("found {:.4g}%", *value) : fmt::format("found {:.0f}", *value);
}

Json Finding::json() const {
  return {{"expect", expectation}, {"value", value ? Json(*value) : Json()}, {"met", met}};
}

Expectation::Expectation(const std::string& text, bool with_baseline) : text_(text) {
  const auto refuse = [&](const std::string& cause) {
    return BadUsage(fmt::format("--expect '{}': {}", text, cause));
  };
  constexpr const char* kSigns = "<>=!";
  const std::string_view whole = text;
  const std::size_t number_at = whole.find_last_of(kSigns) + 1;
  const std::size_t sign_at = whole.substr(0, number_at).find_last_not_of(kSigns) + 1;
  comparison_ = whole.substr(sign_at, number_at - sign_at);
  std::string_view number = detail::trim(whole.substr(number_at));
  is_percent_ = !number.empty() && number.back() == '%';
  if (is_percent_) number.remove_suffix(1);
  bound_ = admin::parse_number<double>(detail::trim(number)).value_or(NAN);
  if (!std::isfinite(bound_) ||
      !detail::is_named(comparison_, {"==", "!=", "<", "<=", ">", ">="})) {
    throw refuse("write it like 'viewer.refused == 0' or 'crawler.refused > 50%'");
  }

  const std::string_view subject = detail::trim(whole.substr(0, sign_at));
  const std::size_t dot = subject.rfind('.');
  if (dot != subject.npos) who_ = subject.substr(0, dot);
  network_ = Network::parse(who_);
  measure_ = subject.substr(dot + 1);

  const auto measures = measures_of({});
  const auto measure = measures.find(measure_);
  if (measure == measures.end()) {
    std::vector<std::string_view> names;
    names.reserve(measures.size());
    for (const auto& each : measures) names.push_back(each.first);
    throw refuse(fmt::format("what is counted must be one of {}", fmt::join(names, ", ")));
  }
  if (is_percent_ && !measure->second.whole) throw refuse(measure_ + " is no share of anything");
  if (measure->second.needs_baseline && !with_baseline) throw refuse("it needs --baseline");
}

bool Expectation::covers(const CallerRecord& caller) const {
  if (who_.empty() || who_ == caller.name || who_ == caller.load) return true;
  if (caller.is_consumer) return false;
  if (!network_) return who_ == "anonymous";
  const std::optional<Network> own = Network::parse(caller.name);
  return own && (network_->contains(*own) || own->contains(*network_));
}

bool Expectation::holds_for(double value) const {
  if (comparison_ == "!=") return value != bound_;
  if (value == bound_) return comparison_.back() == '=';
  return comparison_.front() == (value < bound_ ? '<' : '>');
}

Finding Expectation::check(const std::vector<const CallerRecord*>& callers) const {
  Tally tally;
  for (const CallerRecord* caller : callers) {
    if (covers(*caller)) tally.add(caller->tally);
  }
  // A mistyped name must not pass for a caller who is never refused.
  if (tally.requests == 0) return {text_, std::nullopt, is_percent_, false};
  const Measure measure = measures_of(tally).at(measure_);
  double value = measure.value;
  if (is_percent_ && value != 0)
    value = *measure.whole > 0 ? 100 * value / *measure.whole : HUGE_VAL;
  return {text_, value, is_percent_, holds_for(value)};
}

}  // namespace tilegate::cli
