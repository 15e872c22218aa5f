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

#include "tilegate/limits/calendar.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::detail {

/// What one time range of one rule grants.
struct Grant {
  Counters counters;  ///< Named `rule/range`.
  std::optional<Hours> hours;
  bool disallowed = false;
  Price dearest = ceiling(counters.allowance);  ///< The highest price that can ever fit.
};

inline bool holds_all_v4(const Rule& rule) {
  return std::any_of(rule.networks.begin(), rule.networks.end(),
                     [](const Network& network) { return network.is_all_v4(); });
}

inline bool holds_domain(const Rule& rule, std::string_view domain) {
  return rule.domains.empty() ||
         std::find(rule.domains.begin(), rule.domains.end(), domain) != rule.domains.end();
}

inline bool holds_address(const Rule& rule, const std::optional<Address>& address) {
  if (rule.networks.empty()) return true;
  return address && std::any_of(rule.networks.begin(), rule.networks.end(),
                                [&](const Network& network) { return network.contains(*address); });
}

/// What a rule's counters are known by. Neither its place in the list nor its numbers matter.
inline std::string identity_of(const Rule& rule) {
  if (!rule.name.empty()) return rule.name;
  return rule.networks.empty() || holds_all_v4(rule) ? "default" : rule.networks[0].to_string();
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
  /// `rule` must outlive it.
  explicit Schedule(const Rule& rule) : rule_(&rule), all_day_(grant_of({})) {
    for (const TimeRange& range : rule.time_ranges) {
      if (range.disabled) continue;
      (range.hours ? timed_.emplace_back() : all_day_) = grant_of(range);
    }
  }

  const Rule& rule() const { return *rule_; }
  const std::vector<Grant>& timed() const { return timed_; }
  const Grant& all_day() const { return all_day_; }

  const Grant& at(const Calendar& calendar, UnixSeconds now) const {
    for (const Grant& grant : timed_) {
      if (grant.hours->contains(calendar.minute_of_day(now))) return grant;
    }
    return all_day_;
  }

 private:
  Grant grant_of(const TimeRange& range) const {
    std::string name = identity_of(*rule_) + '/' + identity_of(range.hours);
    const Key key = Key::of(KeyKind::counters, name);
    return {{std::move(name), key, range.disallowed ? Allowance{} : range.allowance},
            range.hours,
            range.disallowed};
  }

  const Rule* rule_;
  Grant all_day_;
  std::vector<Grant> timed_;
};

/// The text with every byte outside printable ASCII, and `%`, percent-encoded: fit for a header.
inline std::string header_text(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte >= ' ' && byte <= '~' && byte != '%';
    encoded += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// A tier's rules, or those that a consumer or channel has for itself.
class Plan {
 public:
  /// `rules` and `tier` must outlive it. `pricing` indexes each domain's `pricings`.
  explicit Plan(const std::vector<Rule>& rules, const Tier* tier = nullptr, std::size_t pricing = 0)
      : schedules_(rules.begin(), rules.end()),
        tier_(tier),
        label_(tier != nullptr ? header_text(tier->name) : "custom"),
        pricing_(pricing) {
    if (rules.empty() || !rules[0].domains.empty() || !schedules_[0].timed().empty()) return;
    const bool alone = rules.size() == 1 && holds_all_v4(rules[0]);
    if (alone || rules[0].networks.empty()) invariable_ = &schedules_[0].all_day();
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Tier* tier() const { return tier_; }         ///< Null for own rules.
  std::string_view label() const { return label_; }  ///< `X-RateLimit-Policy`.
  std::size_t pricing() const { return pricing_; }
  const std::vector<Schedule>& schedules() const { return schedules_; }

  /// The rule that applies, or null.
  const Schedule* match(const std::optional<Address>& address, std::string_view domain) const {
    const Schedule* catch_all = nullptr;
    for (const Schedule& schedule : schedules_) {
      if (!holds_domain(schedule.rule(), domain)) continue;
      if (holds_address(schedule.rule(), address)) return &schedule;
      // Whoever writes 0.0.0.0/0 means everyone.
      if (catch_all == nullptr && holds_all_v4(schedule.rule())) catch_all = &schedule;
    }
    return catch_all;
  }

  /// What the rule that applies grants at `now`, or null.
  const Grant* find(const std::optional<Address>& address, std::string_view domain,
                    const Calendar& calendar, UnixSeconds now) const {
    return invariable_ != nullptr ? invariable_ : search(address, domain, calendar, now);
  }

 private:
  [[gnu::noinline]] const Grant* search(const std::optional<Address>& address,
                                        std::string_view domain, const Calendar& calendar,
                                        UnixSeconds now) const {
    const Schedule* schedule = match(address, domain);
    return schedule != nullptr ? &schedule->at(calendar, now) : nullptr;
  }

  const Grant* invariable_ = nullptr;  // Most plans grant the same to everyone at all times.
  std::vector<Schedule> schedules_;
  const Tier* tier_;
  std::string label_;
  std::size_t pricing_;
};

}  // namespace tilegate::detail
