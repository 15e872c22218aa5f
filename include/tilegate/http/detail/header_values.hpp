#pragma once

// Header values that are more than a number, written without the heap.

#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tilegate/decision.hpp"

namespace tilegate::detail {

using DateText = InlineText<31>;

template <typename... Args>
DateText format_date(fmt::format_string<Args...> format, Args&&... args) {
  std::array<char, 31> text;
  const auto end = fmt::format_to_n(text.data(), text.size(), format, std::forward<Args>(args)...);
  return std::string_view(text.data(), std::min(end.size, text.size()));
}

/// `2026-09-01T00:00:00Z`
[[gnu::noinline]] inline DateText format_iso_date(UnixSeconds time) {
  const absl::CivilSecond utc = absl::CivilSecond() + time;
  return format_date("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", utc.year(), utc.month(), utc.day(),
                     utc.hour(), utc.minute(), utc.second());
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
  return format_date("{}, {:02} {} {} {:02}:{:02}:{:02} GMT",
                     kDays.substr(3 * static_cast<std::size_t>(absl::GetWeekday(utc)), 3),
                     utc.day(), kMonths.substr(3 * static_cast<std::size_t>(utc.month() - 1), 3),
                     utc.year(), utc.hour(), utc.minute(), utc.second());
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
    fmt::format_to(fmt::appender(policy_), "{}\"{}{}{}{}\";q={};w={}", comma, scope, dash, name,
                   suffix, std::min(balance.limit, kLargest), window);
    fmt::format_to(fmt::appender(state_), "{}\"{}{}{}{}\";r={};t={}", comma, scope, dash, name,
                   suffix, std::min(balance.remaining, kLargest), reset);
  }

  Buffer policy_;
  Buffer state_;
};

}  // namespace tilegate::detail
