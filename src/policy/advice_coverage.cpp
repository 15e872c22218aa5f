#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <bitset>

#include "policy/advice.hpp"

namespace tilegate::policy_file {
namespace {

/// The addresses that earlier rules have taken.
class TakenAddresses {
 public:
  void add(const Rule& rule) {
    everything_ = everything_ || rule.networks.empty();
    // Comparing with a bounded number keeps a list of any length linear.
    constexpr std::size_t kMostCompared = 1024;
    for (const Network& block : rule.networks) {
      if (blocks_.size() < kMostCompared) blocks_.push_back(block);
    }
  }

  bool everything() const { return everything_; }

  bool holds(const Network& block) const {
    return everything_ || std::any_of(blocks_.begin(), blocks_.end(),
                                      [&](const Network& taken) { return taken.contains(block); });
  }

 private:
  bool everything_ = false;
  std::vector<Network> blocks_;
};

class EarlierRules {
 public:
  void add(const Rule& rule) {
    if (detail::selects_clients(rule)) return;
    if (rule.domains.empty()) everywhere_.add(rule);
    for (const std::string& domain : rule.domains) by_domain_[domain].add(rule);
  }

  /// Whether they leave the rule no caller in this domain.
  bool shadow(const Rule& rule, std::string_view domain) const {
    static const TakenAddresses kNone;
    const auto found = by_domain_.find(domain);
    const TakenAddresses& here = found == by_domain_.end() ? kNone : found->second;
    if (rule.networks.empty()) return everywhere_.everything() || here.everything();
    return std::all_of(rule.networks.begin(), rule.networks.end(), [&](const Network& block) {
      return everywhere_.holds(block) || here.holds(block);
    });
  }

 private:
  TakenAddresses everywhere_;
  absl::flat_hash_map<std::string_view, TakenAddresses> by_domain_;
};

bool can_match(const Rule& rule, const RuleList& list, const std::vector<Domain>& domains,
               const EarlierRules& earlier) {
  const auto open = [&](std::string_view domain) {
    return list.applies_in(domain) && !earlier.shadow(rule, domain);
  };
  if (!rule.domains.empty()) return std::any_of(rule.domains.begin(), rule.domains.end(), open);
  return std::any_of(domains.begin(), domains.end(),
                     [&](const Domain& domain) { return open(domain.name); });
}

void advise_on_time_ranges(const Rule& rule, const RuleList& list, Report& report) {
  constexpr int kMinutes = 24 * 60;
  std::bitset<kMinutes> taken;
  for (const TimeRange& range : rule.time_ranges) {
    if (range.disabled || !range.hours) continue;
    const std::size_t before = taken.count();
    for (int minute = 0; minute < kMinutes; ++minute) {
      if (range.hours->contains(minute)) taken.set(static_cast<std::size_t>(minute));
    }
    if (taken.count() > before) continue;
    report.warning(
        range.origin,
        fmt::format("this time range of {} can never apply, for earlier ones cover its hours",
                    list.owner),
        "put the narrower range first");
  }
}

/// A domain in which some address matches no rule, or nothing.
std::optional<std::string_view> find_gap(const RuleList& list, const std::vector<Domain>& domains) {
  absl::flat_hash_set<std::string_view> closed;
  for (const Rule& rule : *list.rules) {
    if (!is_catch_all(rule)) continue;
    if (rule.domains.empty()) return std::nullopt;
    closed.insert(rule.domains.begin(), rule.domains.end());
  }
  for (const Domain& domain : domains) {
    if (list.applies_in(domain.name) && !closed.contains(domain.name)) return domain.name;
  }
  return std::nullopt;
}

}  // namespace

void advise_on_coverage(const PolicyDefinition& policy, const std::vector<Domain>& domains,
                        const std::vector<RuleList>& lists, Report& report) {
  const bool refuses = detail::refuses_unmatched(policy);
  for (const RuleList& list : lists) {
    EarlierRules earlier;
    for (const Rule& rule : *list.rules) {
      if (!can_match(rule, list, domains, earlier)) {
        report.warning(rule.origin, fmt::format("this rule of {} can never match", list.owner),
                       "the first rule that matches is used, so put the narrower one first");
      }
      earlier.add(rule);
      advise_on_time_ranges(rule, list, report);
    }
    if (const std::optional<std::string_view> domain = find_gap(list, domains)) {
      report.warning(
          list.rules->back().origin,
          fmt::format(
              "{} has no catch-all rule in domain {}, so callers whom no rule matches are {}",
              list.owner, quote(*domain), refuses ? "refused" : "unlimited"),
          "end the list with a rule that has no `cidr_list` or `domains`, if only `disallowed: "
          "true`");
    }
  }
}

}  // namespace tilegate::policy_file
