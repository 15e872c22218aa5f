#include "analysis/simulate/tally.hpp"

#include <fmt/format.h>

namespace tilegate::analysis {

OutcomeGroup group_of(const Decision& decision) {
  switch (decision.unenforced().value_or(decision.outcome())) {
    case Outcome::allowed:
      return decision.waited() + decision.unenforced_wait() > 0 ? OutcomeGroup::waited
                                                                : OutcomeGroup::served;
    case Outcome::rate_limited:
      return OutcomeGroup::rate_limited;
    case Outcome::quota_exhausted:
      return OutcomeGroup::quota_exhausted;
    case Outcome::overloaded:
      return OutcomeGroup::overloaded;
    default:
      return OutcomeGroup::other;
  }
}

void Tally::add(const Comparison& comparison) {
  const Decision& decision = comparison.decision;
  ++requests;
  ++outcomes[static_cast<std::size_t>(decision.outcome())];
  if (decision.unenforced()) ++unenforced;
  if (decision.allowed()) cost = add_to_total(cost, decision.price().quota);
  if (group_of(decision) == OutcomeGroup::waited) {
    ++waited;
    longest_wait = std::max(longest_wait, decision.waited() + decision.unenforced_wait());
  }

  const Decision* const before = comparison.baseline;
  if (before == nullptr) return;
  if (before->allowed()) baseline_cost = add_to_total(baseline_cost, before->price().quota);
  if (before->allowed() != decision.allowed()) ++(before->allowed() ? newly_refused : newly_served);
}

void Tally::add(const Tally& other) {
  requests += other.requests;
  for (std::size_t i = 0; i < outcomes.size(); ++i) outcomes[i] += other.outcomes[i];
  unenforced += other.unenforced;
  waited += other.waited;
  longest_wait = std::max(longest_wait, other.longest_wait);
  cost = add_to_total(cost, other.cost);
  newly_refused += other.newly_refused;
  newly_served += other.newly_served;
  baseline_cost = add_to_total(baseline_cost, other.baseline_cost);
}

std::string Tally::cost_change_text() const {
  if (cost_change() == 0) return "0";
  if (baseline_cost == 0) return fmt::format("{:+}", cost_change());
  return fmt::format("{:+} ({:+.1f}%)", cost_change(),
                     100 * static_cast<double>(cost_change()) / static_cast<double>(baseline_cost));
}

}  // namespace tilegate::analysis
