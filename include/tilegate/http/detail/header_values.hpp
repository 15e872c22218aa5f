#pragma once

// Header values that are more than a number, written without the heap. `fmt::format_to` is not used
// here, since every program that includes this would then compile all of fmt's writers.

#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tilegate/decision.hpp"

namespace tilegate::detail {

using DateText = InlineText<31>;

/// `2026-09-01T00:00:00Z`
[[gnu::noinline]] inline DateText format_iso_date(UnixSeconds time) {
  const absl::CivilSecond utc = absl::CivilSecond() + time;
  std::array<char, 80> text;
  std::snprintf(text.data(), text.size(), "%d-%02d-%02dT%02d:%02d:%02dZ",
                static_cast<int>(utc.year()), utc.month(), utc.day(), utc.hour(), utc.minute(),
                utc.second());
  return std::string_view(text.data());
}

inline DateText iso_date(UnixSeconds time) {
  // Formatting takes longer than a decision, and nearly every response has the same period's end.
  thread_local std::pair<UnixSeconds, DateText> last = {-1, {}};
  auto& [known, text] = last;
  if (time != known) text = format_iso_date(time);
  known = time;
  return text;
}

/// `Tue, 01 Sep 2026 00:00:00 GMT`, in English whatever the host's locale.
[[gnu::noinline]] inline DateText http_date(UnixSeconds time) {
  constexpr std::string_view kDays = "MonTueWedThuFriSatSun";
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  const absl::CivilSecond utc = absl::CivilSecond() + time;
  std::array<char, 80> text;
  std::snprintf(text.data(), text.size(), "%.3s, %02d %.3s %d %02d:%02d:%02d GMT",
                &kDays[3 * static_cast<std::size_t>(absl::GetWeekday(utc))], utc.day(),
                &kMonths[3 * static_cast<std::size_t>(utc.month() - 1)],
                static_cast<int>(utc.year()), utc.hour(), utc.minute(), utc.second());
  return std::string_view(text.data());
}

/// `RateLimit-Policy` and `RateLimit` of draft-ietf-httpapi-ratelimit-headers-10, with an item for
/// each of the caller's limits.
class IetfFields {
 public:
  [[gnu::noinline]] IetfFields(const Decision& decision, const Balances& balances) {
    for (const Balance& balance : balances) {
      if (is_shared_by_all(balance.scope)) continue;
      if (balance.bucket != nullptr) add_bucket(balance);
      if (balance.quota != nullptr) add_quota(balance, decision);
    }
  }

  std::string_view policy() const { return {policy_.data(), policy_.size()}; }
  std::string_view state() const { return {state_.data(), state_.size()}; }

 private:
  // Room for the longest item of each limit of a consumer, its key and its visitor.
  using Buffer = fmt::basic_memory_buffer<char, 72 * 3 * (1 + kMaxQuotas)>;

  /// A bucket's window is the time to fill it from empty. It resets when it is full or, after a
  /// refusal, when the request fits.
  void add_bucket(const Balance& balance) {
    const Bucket& bucket = *balance.bucket;
    const auto time_to_fill = [&](Units tokens) {
      return seconds_rounded_up(wait_for(bucket, {tokens, 0, 0}, bucket.burst, 0));
    };
    add("burst", "", balance, time_to_fill(0),
        balance.wait > 0 ? seconds_rounded_up(balance.wait)
                         : time_to_fill(balance.limit - balance.used));
  }

  void add_quota(const Balance& balance, const Decision& decision) {
    const Quota& quota = *balance.quota;
    const Period period = decision.policy().calendar().period(
        quota.unit, balance.resets_at - 1, decision.internals().state.billing_day());
    add(to_string(quota.unit), quota.scope == QuotaScope::account ? "-account" : "", balance,
        period.end - period.start,
        seconds_rounded_up(balance.resets_at * kSecond - decision.time()));
  }

  void add(std::string_view name, std::string_view suffix, const Balance& balance,
           std::int64_t window, std::int64_t reset) {
    constexpr Units kLargest = 999'999'999'999'999;  // A structured field's integer has 15 digits.
    const std::string_view comma = policy_.size() > 0 ? ", " : "";
    const std::string_view scope = balance.scope == Scope::consumer ? "" : to_string(balance.scope);
    const std::string_view dash = scope.empty() ? "" : "-";
    const auto append_item = [&](Buffer& field, std::string_view units_name, Units units,
                                 std::string_view time_name, std::int64_t seconds) {
      append(field, {comma, "\"", scope, dash, name, suffix, units_name,
                     fmt::format_int(std::min(units, kLargest)).c_str(), time_name,
                     fmt::format_int(seconds).c_str()});
    };
    append_item(policy_, "\";q=", balance.limit, ";w=", window);
    append_item(state_, "\";r=", balance.remaining, ";t=", reset);
  }

  static void append(Buffer& field, std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) field.append(part.data(), part.data() + part.size());
  }

  Buffer policy_;
  Buffer state_;
};

}  // namespace tilegate::detail
