#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <utility>

#include "policy/read.hpp"
#include "tilegate/policy/detail/web_origin.hpp"

namespace tilegate::policy_file {
namespace {

constexpr int kMinutesInDay = 24 * 60;

const Keys& time_range_keys() {
  static const Keys kKeys =
      short_form_keys() + Keys{"time_from", "time_to", "is_all_day", "disabled"};
  return kKeys;
}

/// Minutes since midnight, from `9:00`, `09:00` or `09:00:00`. `24:00` is midnight too.
std::optional<int> read_time(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  const std::string time = folded(*text);
  if (time == "24:00") return 0;
  for (const char* format : {"%H:%M", "%H:%M:00"}) {
    // The parser would also take 9:5, and `infinite-past`.
    const bool two_digits = time.find(':') <= 2 && time.size() >= time.find(':') + 3;
    if (absl::Time read; two_digits && absl::ParseTime(format, time, &read, nullptr)) {
      return static_cast<int>(absl::ToUnixSeconds(read) / 60);
    }
  }
  value.reject("a time of day", "write HH:MM on the 24-hour clock, like '17:00'");
  return std::nullopt;
}

std::optional<Hours> read_hours(const Fields& fields) {
  const Value from = fields["time_from"];
  const Value to = fields["time_to"];
  const bool timed = !from.empty() || !to.empty();
  if (fields["is_all_day"].flag().value_or(!timed)) {
    if (timed) {
      from.report().warning(fields["is_all_day"].key_origin(),
                            "the hours of an all-day range have no effect",
                            "remove `is_all_day`, or else `time_from` and `time_to`");
    }
    return std::nullopt;
  }
  if (from.empty() || to.empty()) {
    fields.mapping().error("a range that is not all day needs both `time_from` and `time_to`",
                           "give both, or neither and no `is_all_day: false`");
    return std::nullopt;
  }
  const std::optional<int> start = read_time(from);
  const std::optional<int> end = read_time(to);
  if (!start || !end) return std::nullopt;
  const bool whole_day = *start == 0 && folded(to.node()->text) == "24:00";
  return Hours{*start, whole_day ? kMinutesInDay : *end};
}

/// Gives nothing if it is unclear when the range applies.
std::optional<TimeRange> read_time_range(const Fields& fields) {
  const Report& report = fields.mapping().report();
  const std::size_t errors = report.errors();
  TimeRange range;
  range.origin = fields.mapping().origin();
  range.hours = read_hours(fields);
  range.disabled = fields["disabled"].flag().value_or(false);
  const bool placed = report.errors() == errors;
  range.disallowed = fields["disallowed"].flag().value_or(false);
  if (!range.disabled && !range.disallowed) range.allowance = read_allowance(fields);
  return placed ? std::optional(std::move(range)) : std::nullopt;
}

void refuse_beside(const Value& stray, const Value& list) {
  stray.report().error(stray.key_origin(),
                       fmt::format("`{}` stands beside `{}`", stray.name(), list.name()),
                       fmt::format("move it into an entry of `{}`", list.name()));
}

std::vector<TimeRange> read_time_ranges(const Fields& rule) {
  static const Shape kTimeRange = {"a time range", time_range_keys()};
  std::vector<TimeRange> ranges;
  const auto add = [&](const Fields& fields) {
    if (std::optional<TimeRange> range = read_time_range(fields))
      ranges.push_back(std::move(*range));
  };
  const Value list = rule["time_range"];
  const Value own = rule.first_of(time_range_keys());
  if (own.present() && list.empty()) add(rule);
  if (own.present() && !list.empty()) refuse_beside(own, list);
  for (const Value& item : list.items()) {
    const Fields fields(item, kTimeRange);
    if (item.is(TreeNode::Kind::mapping)) add(fields);
  }
  return ranges;
}

/// An entry that YAML took for a comment or a null must not widen a list to everyone.
std::vector<Value> entries_of_restriction(const Value& list) {
  if (!list.empty() && list.items().empty()) {
    list.error(fmt::format("every entry of `{}` is empty", list.name()),
               "fill them in or remove them");
  }
  return list.items();
}

Rule read_rule(const Value& value, std::size_t index) {
  static const Shape kRule = {
      "a rule", time_range_keys() +
                    Keys{"name", "cidr_list", "domains", "time_range", "origins", "user_agents"}};
  const std::size_t errors = value.report().errors();
  const Fields fields(value, kRule);
  Rule rule;
  rule.origin = value.origin();
  rule.name = fields["name"].text().value_or("");
  rule.networks = read_networks(fields["cidr_list"]);
  rule.domains = fields["domains"].texts();
  rule.origins = read_origins(fields["origins"]);
  for (const Value& item : entries_of_restriction(fields["user_agents"])) {
    if (const std::optional<std::string> text = item.text()) rule.user_agents.push_back(*text);
  }
  // With a block lost it could seem to share another rule's counters.
  if (value.report().errors() != errors && rule.name.empty()) {
    rule.name = fmt::format("malformed rule {}", index + 1);
  }
  rule.time_ranges = read_time_ranges(fields);
  return rule;
}

}  // namespace

std::vector<Network> read_networks(const Value& list) {
  std::vector<Network> networks;
  for (const Value& item : entries_of_restriction(list)) {
    if (item.is(TreeNode::Kind::mapping)) {
      item.error(fmt::format("YAML reads this entry of `{}` as a mapping", list.name()),
                 "put IPv6 addresses in quotes");
    } else if (const std::optional<std::string> text = item.text()) {
      const std::optional<Network> network = Network::parse(folded(*text));
      if (network) networks.push_back(*network);
      if (!network) {
        item.reject("an address or block",
                    "list each by itself, like 192.0.2.0/24 or '2001:db8::/32'");
      }
    }
  }
  return networks;
}

std::vector<std::string> read_origins(const Value& list) {
  std::vector<std::string> origins;
  for (const Value& item : entries_of_restriction(list)) {
    const std::optional<std::string> text = item.text();
    if (text && detail::OriginPatterns::is_valid(*text)) {
      origins.push_back(folded(*text));
    } else if (text) {
      item.reject("an origin", std::string(detail::kHowToWriteOrigins));
    }
  }
  return origins;
}

std::vector<Rule> read_rules(const Value& list) {
  std::vector<Rule> rules;
  if (list.empty()) return rules;
  for (const Value& item : list.items()) rules.push_back(read_rule(item, rules.size()));
  return rules;
}

const Keys& short_form_keys() {
  static const Keys kKeys = allowance_keys() + Keys{"disallowed"};
  return kKeys;
}

std::vector<Rule> read_rules_or_short_form(const Fields& fields, std::string_view list_key) {
  const Value list = fields[list_key];
  const Value own = fields.first_of(short_form_keys());
  if (own.present() && !list.empty()) refuse_beside(own, list);
  if (!own.present() || !list.empty()) return read_rules(list);

  TimeRange range;
  range.origin = own.key_origin();
  range.disallowed = fields["disallowed"].flag().value_or(false);
  if (!range.disallowed) range.allowance = read_allowance(fields);
  Rule rule;
  rule.origin = range.origin;
  rule.time_ranges.push_back(std::move(range));
  return {std::move(rule)};
}

}  // namespace tilegate::policy_file
