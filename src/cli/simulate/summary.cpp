#include "cli/simulate/summary.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <utility>

#include "cli/table.hpp"

namespace tilegate::cli {

void Summary::add(const RecordedRequest& request, const Verdict& verdict) {
  const Decision& decision = verdict.decision;
  total_.add(verdict);
  rows_[{std::string(decision.consumer()), request.load, std::string(decision.domain())}].add(
      verdict);
}

Json Summary::json(bool with_baseline) const {
  const auto or_null = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  Json summary = total_.json(with_baseline);
  summary["consumers"] = Json::array();
  for (const auto& [names, tally] : rows_) {
    const auto& [consumer, load, domain] = names;
    Json row = {{"consumer", or_null(consumer)}, {"domain", or_null(domain)}};
    if (!load.empty()) row["load"] = load;
    row.update(tally.json(with_baseline));
    summary["consumers"].push_back(std::move(row));
  }
  return summary;
}

void Summary::print() const {
  Table table(2);
  std::vector<std::string> heading = {"CONSUMER", "DOMAIN", "REQUESTS"};
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (shows(i)) heading.push_back(absl::AsciiStrToUpper(std::string(kOutcomeNames[i])));
  }
  if (total_.unenforced > 0) heading.emplace_back("UNENFORCED");
  heading.emplace_back("COST");
  table.add(std::move(heading));
  for (const auto& [names, tally] : rows_) {
    const auto& [consumer, load, domain] = names;
    std::string name = consumer;
    if (!load.empty()) name += fmt::format("{}({})", name.empty() ? "" : " ", load);
    table.add(
        cells(name.empty() ? "(anonymous)" : name, domain.empty() ? "(none)" : domain, tally));
  }
  table.add(cells("total", "", total_));
  table.print();
}

bool Summary::shows(std::size_t outcome) const {
  return static_cast<Outcome>(outcome) == Outcome::allowed || total_.outcomes[outcome] > 0;
}

std::vector<std::string> Summary::cells(std::string consumer, std::string domain,
                                        const Tally& tally) const {
  std::vector row = {std::move(consumer), std::move(domain), std::to_string(tally.requests)};
  for (std::size_t i = 0; i < tally.outcomes.size(); ++i) {
    if (shows(i)) row.push_back(std::to_string(tally.outcomes[i]));
  }
  if (total_.unenforced > 0) row.push_back(std::to_string(tally.unenforced));
  row.push_back(std::to_string(tally.cost));
  return row;
}

void LogAgreement::add(int logged_status, const Decision& decision, int status) {
  // Any other status of a request that is let through may be the server's own.
  if (decision.allowed()) {
    ++(logged_status == 429 ? newly_served : same);
  } else {
    ++(logged_status == status ? same : newly_refused);
  }
}

Json LogAgreement::json() const {
  return {{"same", same}, {"newly_refused", newly_refused}, {"newly_served", newly_served}};
}

std::string LogAgreement::text() const {
  return fmt::format("Against the log: {} the same, {} newly refused, {} newly served.", same,
                     newly_refused, newly_served);
}

}  // namespace tilegate::cli
