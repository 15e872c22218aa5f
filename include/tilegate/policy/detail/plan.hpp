#pragma once

// Rules in the form that a decision reads: which of them applies, and what its counters are called.

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/caller.hpp"
#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/limits/calendar.hpp"
#include "tilegate/policy/definition.hpp"
#include "tilegate/policy/detail/web_origin.hpp"

namespace tilegate::detail {

/// What one time range of one rule grants.
struct Grant {
  Counters counters;  ///< Named `rule/range`.
  std::optional<Hours> hours;
  bool disallowed = false;
  Price dearest = ceiling(counters.allowance);  ///< The highest price that can ever fit.
};

inline Grant grant_named(std::string name, Allowance allowance, std::optional<Hours> hours = {},
                         bool disallowed = false) {
  const Key key = Key::of(KeyKind::counters, name);
  return {{std::move(name), key, std::move(allowance)}, hours, disallowed};
}

inline bool holds_all_v4(const Rule& rule) {
  return std::any_of(rule.networks.begin(), rule.networks.end(),
                     [](const Network& network) { return network.is_all_v4(); });
}

// The next two take a rule or a key.

template <typename Restricted>
bool holds_domain(const Restricted& rule, std::string_view domain) {
  return rule.domains.empty() ||
         std::find(rule.domains.begin(), rule.domains.end(), domain) != rule.domains.end();
}

template <typename Restricted>
bool holds_address(const Restricted& rule, const std::optional<Address>& address) {
  if (rule.networks.empty()) return true;
  return address && std::any_of(rule.networks.begin(), rule.networks.end(),
                                [&](const Network& network) { return network.contains(*address); });
}

/// Whether the whole text fits a pattern in which `*` is any text. Letter case does not matter.
inline bool matches_wildcards(std::string_view pattern, std::string_view text) {
  const std::size_t last_star = pattern.rfind('*');
  if (last_star == pattern.npos) return equals_ignoring_case(pattern, text);
  const std::string_view tail = pattern.substr(last_star + 1);
  if (!absl::EndsWithIgnoreCase(to_absl(text), to_absl(tail))) return false;
  text.remove_suffix(tail.size());
  pattern.remove_suffix(tail.size());
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return absl::ascii_tolower(a) == absl::ascii_tolower(b);
  };
  for (bool is_head = true; !pattern.empty(); is_head = false) {
    const std::string_view part = take_until(pattern, '*');
    const auto skipped = static_cast<std::size_t>(
        std::search(text.begin(), text.end(), part.begin(), part.end(), same_letter) -
        text.begin());
    if (skipped + part.size() > text.size() || (is_head && skipped > 0)) return false;
    text.remove_prefix(skipped + part.size());
  }
  return true;
}

inline bool holds_user_agent(const Rule& rule, std::string_view user_agent) {
  return rule.user_agents.empty() ||
         std::any_of(rule.user_agents.begin(), rule.user_agents.end(), [&](const auto& pattern) {
           return matches_wildcards(pattern, user_agent.substr(0, kMaxNameSize));
         });
}

/// Whether it looks at a request's headers.
inline bool selects_clients(const Rule& rule) {
  return !rule.origins.empty() || !rule.user_agents.empty();
}

/// Whether it holds every caller in its domains, so that no later rule is reached there.
inline bool holds_everyone(const Rule& rule) {
  return rule.networks.empty() && !selects_clients(rule);
}

/// What a rule's counters are known by. Neither its place in the list nor its numbers matter.
inline std::string identity_of(const Rule& rule) {
  if (!rule.name.empty()) return rule.name;
  if (!rule.networks.empty() && !holds_all_v4(rule)) return rule.networks[0].to_string();
  if (!selects_clients(rule)) return "default";
  return rule.origins.empty() ? rule.user_agents[0] : rule.origins[0];
}

inline std::string identity_of(const std::optional<Hours>& hours) {
  if (!hours) return "all-day";
  const int to = hours->to % 1440;  // 24:00 and 00:00 are one time.
  return fmt::format("{:02}:{:02}-{:02}:{:02}", hours->from / 60, hours->from % 60, to / 60,
                     to % 60);
}

/// One rule's time ranges.
class Schedule {
 public:
  /// `rule` must outlive it. The names of its counters begin with `prefix`.
  explicit Schedule(const Rule& rule, std::string_view prefix = {})
      : rule_(&rule), origins_(rule.origins), all_day_(grant_of({}, prefix)) {
    for (const TimeRange& range : rule.time_ranges) {
      if (range.disabled) continue;
      (range.hours ? timed_.emplace_back() : all_day_) = grant_of(range, prefix);
    }
  }

  const Rule& rule() const { return *rule_; }
  const std::vector<Grant>& timed() const { return timed_; }
  const Grant& all_day() const { return all_day_; }

  bool holds_origin(std::string_view origin) const { return origins_.holds(origin); }

  const Grant& at(const Calendar& calendar, UnixSeconds now) const {
    for (const Grant& grant : timed_) {
      if (grant.hours->contains(calendar.minute_of_day(now))) return grant;
    }
    return all_day_;
  }

 private:
  Grant grant_of(const TimeRange& range, std::string_view prefix) const {
    return grant_named(
        fmt::format("{}{}/{}", prefix, identity_of(*rule_), identity_of(range.hours)),
        range.disallowed ? Allowance{} : range.allowance, range.hours, range.disallowed);
  }

  const Rule* rule_;
  OriginPatterns origins_;
  Grant all_day_;
  std::vector<Grant> timed_;
};

/// The text with every byte outside printable ASCII, and `%`, percent-encoded: fit for a header.
inline std::string header_text(std::string_view text) {
  return percent_encode(text, [](unsigned char c) { return c >= ' ' && c <= '~' && c != '%'; });
}

inline constexpr std::string_view kCustomLabel = "custom";

/// A tier's rules, or those that a consumer, key or channel has for itself.
class Plan {
 public:
  /// `rules` and `tier` must outlive it. `pricing` indexes each domain's `pricings`. The names of
  /// its counters begin with `prefix`.
  explicit Plan(const std::vector<Rule>& rules, const Tier* tier = nullptr, std::size_t pricing = 0,
                std::string_view prefix = {})
      : tier_(tier),
        label_(tier != nullptr ? header_text(tier->name) : std::string(kCustomLabel)),
        pricing_(pricing) {
    schedules_.reserve(rules.size());
    for (const Rule& rule : rules) schedules_.emplace_back(rule, prefix);
    if (rules.empty() || !rules[0].domains.empty() || !schedules_[0].timed().empty()) return;
    if (selects_clients(rules[0])) return;
    const bool alone = rules.size() == 1 && holds_all_v4(rules[0]);
    if (alone || rules[0].networks.empty()) invariable_ = &schedules_[0].all_day();
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Tier* tier() const { return tier_; }         ///< Null for own rules.
  std::string_view label() const { return label_; }  ///< `X-RateLimit-Policy`.
  std::size_t pricing() const { return pricing_; }
  const std::vector<Schedule>& schedules() const { return schedules_; }

  /// Calls `visit` with the grant of each time range of each rule.
  template <typename Visit>
  void for_each_grant(Visit visit) const {
    for (const Schedule& schedule : schedules_) {
      visit(schedule.rule(), schedule.all_day());
      for (const Grant& grant : schedule.timed()) visit(schedule.rule(), grant);
    }
  }

  /// The rule that applies, or null.
  const Schedule* match(const Caller& caller, std::string_view domain) const {
    const Schedule* catch_all = nullptr;
    for (const Schedule& schedule : schedules_) {
      if (!holds_domain(schedule.rule(), domain)) continue;
      if (!schedule.holds_origin(caller.origin)) continue;
      if (!holds_user_agent(schedule.rule(), caller.user_agent)) continue;
      if (holds_address(schedule.rule(), caller.address)) return &schedule;
      // Whoever writes 0.0.0.0/0 means everyone.
      if (catch_all == nullptr && holds_all_v4(schedule.rule())) catch_all = &schedule;
    }
    return catch_all;
  }

  /// What the rule that applies grants at `now`, or null.
  const Grant* find(const Caller& caller, std::string_view domain, const Calendar& calendar,
                    UnixSeconds now) const {
    return invariable_ != nullptr ? invariable_ : search(caller, domain, calendar, now);
  }

 private:
  [[gnu::noinline]] const Grant* search(const Caller& caller, std::string_view domain,
                                        const Calendar& calendar, UnixSeconds now) const {
    const Schedule* schedule = match(caller, domain);
    return schedule != nullptr ? &schedule->at(calendar, now) : nullptr;
  }

  const Grant* invariable_ = nullptr;  // Most plans grant the same to everyone at all times.
  std::vector<Schedule> schedules_;
  const Tier* tier_;
  std::string label_;
  std::size_t pricing_;
};

}  // namespace tilegate::detail
