#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/open_policy.hpp"
#include "cli/table.hpp"
#include "cli/trace.hpp"

namespace tilegate::cli {
namespace {

/// Where a trace starts if its first line has no time: 2000-01-01T00:00:00Z.
constexpr Micros kTraceStart = 946'684'800 * kSecond;

struct Tally {
  std::uint64_t requests = 0;
  std::array<std::uint64_t, kOutcomeNames.size()> outcomes = {};
  std::uint64_t unenforced = 0;
  Units cost = 0;  ///< Of the requests that were served.

  void add(const Decision& decision) {
    ++requests;
    ++outcomes[static_cast<std::size_t>(decision.outcome())];
    if (decision.unenforced()) ++unenforced;
    if (decision.allowed()) cost = add_to_total(cost, decision.price().quota);
  }

  Json json() const {
    Json counts;
    for (std::size_t i = 0; i < outcomes.size(); ++i)
      counts[std::string(kOutcomeNames[i])] = outcomes[i];
    return {
        {"requests", requests}, {"outcomes", counts}, {"unenforced", unenforced}, {"cost", cost}};
  }
};

/// Outcomes by consumer and domain.
class Summary {
 public:
  void add(const Decision& decision) {
    total_.add(decision);
    rows_[{std::string(decision.consumer()), std::string(decision.domain())}].add(decision);
  }

  Json json() const {
    const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
    Json summary = total_.json();
    summary["consumers"] = Json::array();
    for (const auto& [names, tally] : rows_) {
      Json row = {{"consumer", or_null(names.first)}, {"domain", or_null(names.second)}};
      row.update(tally.json());
      summary["consumers"].push_back(std::move(row));
    }
    return summary;
  }

  void print() const {
    Table table(2);
    std::vector<std::string> heading = {"CONSUMER", "DOMAIN", "REQUESTS"};
    for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
      if (shows(i)) heading.push_back(absl::AsciiStrToUpper(std::string(kOutcomeNames[i])));
    }
    if (total_.unenforced > 0) heading.emplace_back("UNENFORCED");
    heading.emplace_back("COST");
    table.add(std::move(heading));
    for (const auto& [names, tally] : rows_) {
      table.add(cells(names.first.empty() ? "(anonymous)" : names.first,
                      names.second.empty() ? "(none)" : names.second, tally));
    }
    table.add(cells("total", "", total_));
    table.print();
  }

 private:
  bool shows(std::size_t outcome) const {
    return static_cast<Outcome>(outcome) == Outcome::allowed || total_.outcomes[outcome] > 0;
  }

  std::vector<std::string> cells(std::string consumer, std::string domain,
                                 const Tally& tally) const {
    std::vector row = {std::move(consumer), std::move(domain), std::to_string(tally.requests)};
    for (std::size_t i = 0; i < tally.outcomes.size(); ++i) {
      if (shows(i)) row.push_back(std::to_string(tally.outcomes[i]));
    }
    if (total_.unenforced > 0) row.push_back(std::to_string(tally.unenforced));
    row.push_back(std::to_string(tally.cost));
    return row;
  }

  Tally total_;
  std::map<std::pair<std::string, std::string>, Tally> rows_;
};

Json decision_json(const http::Admission& admission) {
  const Decision& decision = admission.decision();
  Json headers = Json::object();
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    Json& header = headers[std::string(name)];
    header = header.is_null() ? std::string(value)
                              : fmt::format("{}, {}", header.get<std::string>(), value);
  });
  Json line = {{"outcome", to_string(decision.outcome())},
               {"status", decision.allowed() ? 200 : admission.status()},
               {"cost", decision.price().quota}};
  if (!decision.consumer().empty()) line["consumer"] = decision.consumer();
  if (!decision.domain().empty()) line["domain"] = decision.domain();
  if (decision.unenforced()) line["unenforced"] = to_string(*decision.unenforced());
  line["headers"] = std::move(headers);
  line["body"] = admission.body();
  return line;
}

}  // namespace

Exit run(const SimulateCommand& command) {
  refuse_two_standard_inputs(command.policy, command.trace);
  Sandbox sandbox(command.policy);
  sandbox.clock().set(kTraceStart);

  Summary summary;
  Micros latest = 0;
  std::uint64_t out_of_order = 0;
  std::vector<http::Field> fields;
  const auto decide = [&](const RecordedRequest& request) {
    if (request.at) {
      sandbox.clock().set(*request.at);
      if (*request.at < latest - kClockTolerance) ++out_of_order;
      latest = std::max(latest, *request.at);
    }
    const http::Admission admission = sandbox.filter().admit(request.view(fields));
    if (command.decisions) {
      print_json(decision_json(admission));
    } else {
      summary.add(admission.decision());
    }
  };
  const std::uint64_t bad_lines = read_trace(command.trace, {command.decisions}, decide);

  if (out_of_order > 0) {
    tell(fmt::format(
        "tilegate: warning: time goes back by over a minute on {}; sort the trace by `at`",
        counted(out_of_order, "line")));
  }
  if (!command.decisions && command.json) print_json(summary.json());
  if (!command.decisions && !command.json) summary.print();
  return bad_lines == 0 ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
