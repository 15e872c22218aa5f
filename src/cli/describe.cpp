#include "cli/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace tilegate::cli {
namespace {

std::string time_text(int minutes) {
  return fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

/// In the shortest unit that makes it whole.
std::string rate_text(Rate rate) {
  const Units divisor = std::gcd(rate.units(), rate.period());
  const Units units = rate.units() / divisor;
  const Micros period = rate.period() / divisor;
  constexpr std::array<std::pair<Micros, const char*>, 4> kUnits = {
      {{kSecond, "second"}, {kMinute, "minute"}, {kHour, "hour"}, {kDay, "day"}}};
  for (const auto& [length, name] : kUnits) {
    if (length % period == 0) return fmt::format("{}/{}", units * (length / period), name);
  }
  return fmt::format("{}/{}s", units, static_cast<double>(period) / kSecond);
}

std::vector<std::string> network_texts(const Rule& rule) {
  std::vector<std::string> texts;
  texts.reserve(rule.networks.size());
  for (const Network& network : rule.networks) texts.push_back(network.to_string());
  return texts;
}

}  // namespace

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 3;
  if (names.size() <= kMostShown) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + kMostShown, ", "),
                     names.size() - kMostShown);
}

std::string place_text(const Origin& origin) {
  return origin.file ? fmt::format("{}:{}", *origin.file, origin.line) : "";
}

std::string scope_text(const Rule& rule) {
  std::string text = rule.networks.empty() ? "any address" : some_of(network_texts(rule));
  if (!rule.domains.empty()) text += " in " + some_of(rule.domains);
  return text;
}

std::string hours_text(const std::optional<Hours>& hours) {
  return hours ? time_text(hours->from) + '-' + time_text(hours->to) : "all day";
}

std::vector<std::string> limit_lines(const Allowance& allowance, bool disallowed) {
  if (disallowed) return {"disallowed"};
  if (allowance.unlimited()) return {"unlimited"};
  std::vector<std::string> parts;
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    parts.push_back(fmt::format("{}, burst {}", rate_text(bucket->rate), bucket->burst));
    if (bucket->overdraft > 0) parts.back() += fmt::format(", overdraft {}", bucket->overdraft);
  }
  for (const Quota& quota : allowance.quotas) {
    parts.push_back(fmt::format("{} per {}{}{}", quota.limit, to_string(quota.unit),
                                quota.scope == QuotaScope::account ? " across domains" : "",
                                quota.on_exceed == OnExceed::allow ? ", then overage" : ""));
  }
  return parts;
}

Json range_json(const Allowance& allowance, const std::optional<Hours>& hours, bool disallowed) {
  Json range = {{"is_all_day", !hours}, {"disallowed", disallowed}};
  if (hours) {
    range["time_from"] = time_text(hours->from);
    range["time_to"] = time_text(hours->to);
  }
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    range["rate"] = rate_text(bucket->rate);
    range["burst"] = bucket->burst;
    range["overdraft"] = bucket->overdraft;
  }
  range["quotas"] = Json::array();
  for (const Quota& quota : allowance.quotas) {
    range["quotas"].push_back(
        {{"limit", quota.limit},
         {"limit_unit", to_string(quota.unit)},
         {"scope", quota.scope == QuotaScope::account ? "account" : "domain"},
         {"on_exceed", quota.on_exceed == OnExceed::allow ? "allow" : "refuse"}});
  }
  return range;
}

Json rule_json(const Rule& rule) {
  Json ranges = Json::array();
  for (const TimeRange& range : rule.time_ranges) {
    if (!range.disabled)
      ranges.push_back(range_json(range.allowance, range.hours, range.disallowed));
  }
  Json described = {
      {"cidr_list", network_texts(rule)}, {"domains", rule.domains}, {"time_range", ranges}};
  if (!rule.name.empty()) described["name"] = rule.name;
  return described;
}

}  // namespace tilegate::cli
