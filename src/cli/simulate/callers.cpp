#include "cli/simulate/callers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cli/table.hpp"
#include "http/message.hpp"

namespace tilegate::cli {
namespace {

constexpr std::size_t kMostCallersPrinted = 30;

bool demands_more(const CallerRecord* a, const CallerRecord* b) {
  return std::tie(b->demand, a->name, a->load, a->is_consumer) <
         std::tie(a->demand, b->name, b->load, b->is_consumer);
}

template <typename Cells>
void add_first_callers(Table& table, const std::vector<const CallerRecord*>& callers, Cells cells) {
  for (std::size_t i = 0; i < std::min(callers.size(), kMostCallersPrinted); ++i) {
    table.add(cells(*callers[i]));
  }
  if (callers.size() > kMostCallersPrinted) {
    table.add({fmt::format("({} more in --json)", callers.size() - kMostCallersPrinted)});
  }
}

}  // namespace

std::string CallerRecord::sweep_text() const {
  const std::optional<ZoomProfile::Sweep> sweep = zooms.sweep();
  return sweep ? fmt::format("{}-{}", sweep->from, sweep->to) : "";
}

std::string Callers::anonymous_name(const http::Request& request) const {
  // A session may be a credential.
  if (!request.session.empty()) {
    return fmt::format("session {:012x}", Key::of(KeyKind::session, request.session).low >> 16);
  }
  const PolicyDefinition& policy = sandbox_.policy().definition();
  const std::optional<Address> address = http::client_address(request, policy.trusted_proxies);
  if (!address) return "(no address)";
  const int bits = address->is_v4() ? policy.anonymous.ipv4_prefix : policy.anonymous.ipv6_prefix;
  const bool is_whole = bits == (address->is_v4() ? 32 : 128);
  return is_whole ? address->to_string() : Network(*address, bits).to_string();
}

void Callers::add(const RecordedRequest& recorded, const http::Request& request,
                  const Verdict& verdict) {
  const Decision& decision = verdict.decision;
  std::string_view consumer = decision.consumer();
  if (consumer.empty() && verdict.baseline != nullptr) consumer = verdict.baseline->consumer();
  const bool is_consumer = !consumer.empty();
  const auto [place, is_new] = records_.try_emplace(
      {is_consumer ? std::string(consumer) : anonymous_name(request), recorded.load, is_consumer});
  CallerRecord& caller = place->second;
  if (is_new) std::tie(caller.name, caller.load, caller.is_consumer) = place->first;

  const UnixSeconds time = decision.time() / kSecond;
  caller.tally.add(verdict);
  caller.demand = add_to_total(caller.demand, verdict.asked.quota);
  caller.second.add(time, verdict.asked.bucket);
  caller.minute.add(time / 60, verdict.asked.bucket);
  caller.day.add(sandbox_.policy().calendar().period(PeriodUnit::day, time).start,
                 verdict.asked.quota);
  if (detail_.zooms) {
    const http::Quote quote = sandbox_.filter().quote(request);
    if (quote.price) caller.zooms.add(quote.request);
  }
  if (detail_.times) {
    const double refused = decision.allowed() ? 0 : 1;
    const auto cost = static_cast<double>(decision.price().quota);
    const Timeline::Bin event = {time, 1, refused, (1 - refused) * cost, refused * cost};
    caller.timeline.add(event);
    timeline_.add(event);
  }
}

std::vector<const CallerRecord*> Callers::by_demand() const {
  std::vector<const CallerRecord*> callers;
  callers.reserve(records_.size());
  for (const auto& entry : records_) callers.push_back(&entry.second);
  std::sort(callers.begin(), callers.end(), demands_more);
  return callers;
}

std::vector<const CallerRecord*> Callers::by_change() const {
  std::vector<const CallerRecord*> callers = by_demand();
  const auto is_unchanged = [](const CallerRecord* caller) { return !caller->tally.changed(); };
  callers.erase(std::remove_if(callers.begin(), callers.end(), is_unchanged), callers.end());
  const auto rank = [](const CallerRecord* caller) {
    return std::pair(caller->tally.newly_refused, std::abs(caller->tally.cost_change()));
  };
  std::sort(callers.begin(), callers.end(), [&](const CallerRecord* a, const CallerRecord* b) {
    return rank(a) != rank(b) ? rank(a) > rank(b) : demands_more(a, b);
  });
  return callers;
}

Json caller_json(const CallerRecord& caller, bool with_baseline, bool with_demand) {
  Json row = {{"caller", caller.name}, {"anonymous", !caller.is_consumer}};
  if (!caller.load.empty()) row["load"] = caller.load;
  row.update(caller.tally.json(with_baseline));
  if (!with_demand) return row;
  row["demand"] = caller.demand;
  row["peak"] = {{"second", caller.second.most()},
                 {"minute", caller.minute.most()},
                 {"day", caller.day.most()}};
  row["zooms"] = Json::object();
  for (const ZoomProfile::Level& level : caller.zooms.levels()) {
    row["zooms"][std::to_string(level.zoom)] = level.requests;
  }
  if (const auto sweep = caller.zooms.sweep()) row["flat_zooms"] = {sweep->from, sweep->to};
  return row;
}

void print_callers(const std::vector<const CallerRecord*>& callers) {
  Table table(1);
  table.add({"CALLER", "REQUESTS", "REFUSED", "COST", "PEAK_SECOND", "PEAK_MINUTE", "PEAK_DAY",
             "FLAT_ZOOMS"});
  add_first_callers(table, callers, [](const CallerRecord& caller) {
    return std::vector{caller.label(),
                       std::to_string(caller.tally.requests),
                       std::to_string(caller.tally.refused()),
                       std::to_string(caller.tally.cost),
                       std::to_string(caller.second.most()),
                       std::to_string(caller.minute.most()),
                       std::to_string(caller.day.most()),
                       caller.sweep_text()};
  });
  table.print();
}

void print_changes(const std::vector<const CallerRecord*>& callers, const Tally& total) {
  if (callers.empty()) return print("No caller's refusals or cost differ from the baseline.");
  const auto cells = [](const std::string& name, const Tally& tally) {
    return std::vector{name,
                       std::to_string(tally.requests),
                       std::to_string(tally.newly_refused),
                       std::to_string(tally.newly_served),
                       std::to_string(tally.baseline_cost),
                       std::to_string(tally.cost),
                       tally.cost_change_text()};
  };
  Table table(1);
  table.add(
      {"CALLER", "REQUESTS", "NEWLY_REFUSED", "NEWLY_SERVED", "BASELINE_COST", "COST", "CHANGE"});
  add_first_callers(table, callers, [&](const CallerRecord& caller) {
    return cells(caller.label(), caller.tally);
  });
  table.add(cells("total", total));
  table.print();
}

}  // namespace tilegate::cli
