#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <utility>

#include "policy/choices.hpp"
#include "policy/read.hpp"

namespace tilegate::policy_file {
namespace {

/// Reads `minute`, `Minutes`, `min`, `6s` or `500ms`.
std::optional<Micros> parse_interval(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Micros>, 10> kNames = {{{"second", kSecond},
                                                                           {"sec", kSecond},
                                                                           {"s", kSecond},
                                                                           {"minute", kMinute},
                                                                           {"min", kMinute},
                                                                           {"m", kMinute},
                                                                           {"hour", kHour},
                                                                           {"h", kHour},
                                                                           {"day", kDay},
                                                                           {"d", kDay}}};
  const std::string word = folded(text);
  for (const auto& [name, length] : kNames) {
    if (word == name || (name.size() > 1 && word == fmt::format("{}s", name))) return length;
  }
  absl::Duration duration;
  if (!absl::ParseDuration(word, &duration)) return std::nullopt;
  const Micros length = absl::ToInt64Microseconds(duration);
  const bool exact = absl::Microseconds(length) == duration;
  return exact && length > 0 && length <= Rate::kMaxPeriod ? std::optional(length) : std::nullopt;
}

/// `amount` every `interval` as a fraction, or an invalid rate if that takes too many digits.
Rate exact_rate(double amount, Micros interval) {
  // 86,400 recovers the 1/60 that a script wrote as 0.016666666666666666.
  for (const Units scale : {1, 1000, 86'400, 1'000'000, 100'000'000}) {
    const double scaled = amount * static_cast<double>(scale);
    if (scaled > static_cast<double>(kMaxUnits) || interval > INT64_MAX / scale) break;
    const double whole = std::round(scaled);
    if (std::abs(scaled - whole) <= scaled * 1e-15) {
      return {static_cast<Units>(whole), interval * scale};
    }
  }
  return {};
}

std::optional<Rate> read_rate(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  const std::size_t slash = text->find('/');
  const std::optional<double> amount = parse_number(text->substr(0, slash));
  const std::optional<Micros> interval =
      slash == text->npos ? kSecond : parse_interval(text->substr(slash + 1));
  if (!amount || !interval) {
    value.reject("a rate", "write a number a second, or N/second, N/minute, N/hour or N/day");
  } else if (*amount <= 0) {
    value.reject("above zero", "give a positive rate, or refuse all with `disallowed: true`");
  } else if (const Rate rate = exact_rate(*amount, *interval); rate.valid()) {
    return rate;
  } else {
    value.error(fmt::format("`rate` is {}, which is out of range", quote(*text)),
                "stay within 1e9 a second and 8 decimals, or write a fraction like 1/3s");
  }
  return std::nullopt;
}

std::optional<Rate> read_envoy_rate(const Value& tokens_per_fill, const Value& fill_interval) {
  const Units tokens = tokens_per_fill.whole(1).value_or(1);
  const std::optional<std::string> text = fill_interval.text();
  if (!text) return std::nullopt;
  const std::optional<Micros> interval = parse_interval(*text);
  if (!interval) {
    fill_interval.reject("a duration", "give a positive one with its unit, like 6s or 500ms");
    return std::nullopt;
  }
  if (const Rate rate(tokens, *interval); rate.valid()) return rate;
  tokens_per_fill.error("the rate of refill is out of range", "stay within 1e9 a second");
  return std::nullopt;
}

/// Reports `given` if it is there without `needed`.
void require_with(const Value& given, const Value& needed, std::string_view whole) {
  if (!given.present() || needed.present()) return;
  given.report().error(
      given.key_origin(),
      fmt::format("`{}` without `{}` is half a {}", given.name(), needed.name(), whole),
      fmt::format("add `{}`", needed.name()));
}

void refuse_both(const Value& ours, const Value& envoys) {
  if (!ours.present() || !envoys.present()) return;
  envoys.report().error(envoys.key_origin(),
                        fmt::format("`{}` and `{}` set the same thing", ours.name(), envoys.name()),
                        "keep one");
}

std::optional<Bucket> read_bucket(const Fields& fields) {
  static const Keys kEnvoyRate = {"fill_interval", "tokens_per_fill"};
  const Value envoy_rate = fields.first_of(kEnvoyRate);
  const Value max_tokens = fields["max_tokens"];
  refuse_both(fields["rate"], envoy_rate);
  refuse_both(fields["burst"], max_tokens);

  const bool envoy = envoy_rate.present() || max_tokens.present();
  const Value size = fields[envoy && !fields["burst"].present() ? "max_tokens" : "burst"];
  const Value refill = fields[envoy && !fields["rate"].present() ? "fill_interval" : "rate"];
  require_with(size, refill, "bucket");
  require_with(refill, size, "bucket");
  if (!size.present() && !refill.present()) {
    require_with(fields["tokens_per_fill"], refill, "bucket");
    require_with(fields["overdraft"], size, "bucket");
  }

  const std::optional<Rate> rate = refill.name() == "rate"
                                       ? read_rate(refill)
                                       : read_envoy_rate(fields["tokens_per_fill"], refill);
  const std::optional<Units> burst = size.whole(1);
  const Units overdraft = fields["overdraft"].whole().value_or(0);
  if (!rate || !burst) return std::nullopt;
  return Bucket{*rate, *burst, overdraft};
}

std::optional<PeriodUnit> read_period_unit(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  std::string word = folded(*text);
  if (!word.empty() && word.back() == 's') word.pop_back();
  for (std::size_t i = 0; i < kPeriodUnitNames.size(); ++i) {
    if (word == kPeriodUnitNames[i]) return static_cast<PeriodUnit>(i);
  }
  value.reject("a period", fmt::format("use one of {}", fmt::join(kPeriodUnitNames, ", ")));
  return std::nullopt;
}

const Keys& quota_keys() {
  static const Keys kKeys = {"limit", "limit_unit", "scope", "on_exceed"};
  return kKeys;
}

void read_quota(const Fields& fields, std::vector<Quota>& quotas) {
  const Value first = fields.first_of(quota_keys());
  if (!first.present()) return;
  require_with(first, fields["limit"], "quota");
  require_with(fields["limit"], fields["limit_unit"], "quota");
  const std::optional<Units> limit = fields["limit"].whole();
  const std::optional<PeriodUnit> unit = read_period_unit(fields["limit_unit"]);
  const auto scope = fields["scope"].choice<QuotaScope>(kQuotaScopeNames);
  const auto on_exceed = fields["on_exceed"].choice<OnExceed>(kOnExceedNames);
  if (!limit || !unit || (fields["scope"].present() && !scope)) return;
  quotas.push_back(
      {*limit, *unit, scope.value_or(QuotaScope::domain), on_exceed.value_or(OnExceed::refuse)});
}

}  // namespace

const Keys& allowance_keys() {
  static const Keys kKeys = Keys{"rate", "burst", "overdraft"} + quota_keys() +
                            Keys{"quotas", "max_tokens", "tokens_per_fill", "fill_interval"};
  return kKeys;
}

Allowance read_allowance(const Fields& fields) {
  static const Shape kQuota = {"a quota", quota_keys()};
  Allowance allowance{read_bucket(fields)};
  read_quota(fields, allowance.quotas);
  for (const Value& item : fields["quotas"].items()) {
    read_quota(Fields(item, kQuota), allowance.quotas);
  }
  return allowance;
}

std::optional<Allowance> read_stacked_allowance(const Value& value) {
  static const Shape kShape = {"an allowance", allowance_keys()};
  if (!value.present()) return std::nullopt;
  return read_allowance(Fields(value, kShape));
}

}  // namespace tilegate::policy_file
