#pragma once

// The status and headers that tell a client a decision. docs/reference/responses.md describes each.

#include <fmt/format.h>

#include <array>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <optional>
#include <string_view>

#include "tilegate/decision.hpp"
#include "tilegate/http/detail/header_values.hpp"

namespace tilegate::http {

/// The HTTP status of a refusal; 200 if the request is allowed.
inline int status(const Decision& decision) {
  constexpr std::array<int, kOutcomeNames.size()> kStatuses = {200, 429, 429, 422, 403, 401,
                                                               400, 404, 503, 429, 499};
  return kStatuses[static_cast<std::size_t>(decision.outcome())];
}

}  // namespace tilegate::http

namespace tilegate::detail {

inline constexpr std::string_view kExposedHeaders =
    "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Cost, X-RateLimit-Policy, "
    "X-Quota-Limit, X-Quota-Used, X-Quota-Remaining, X-Quota-Cost, X-Quota-Reset, RateLimit, "
    "RateLimit-Policy";

/// The balances that a client is shown, each null if there is none.
struct Shown {
  const Balance* tightest = nullptr;  ///< The limit that refused, or else will refuse first.
  const Balance* quota = nullptr;     ///< The quota that refused, or else has least left.
};

/// Among the limits of one scope, or else among all that are the client's own.
inline Shown choose_shown(const Balances& balances, std::optional<Scope> scope = {}) {
  // Short beats not short; of two that are, a quota and then the longer wait.
  const auto is_tighter = [](const Balance& a, const Balance* b) {
    if (b == nullptr) return true;
    if (a.wait == 0 && b->wait == 0) return a.remaining <= b->remaining;
    return a.wait > 0 && (b->kind == LimitKind::bucket || a.wait > b->wait);
  };
  Shown shown;
  for (const Balance& balance : balances) {
    if (scope ? balance.scope != *scope : is_shared_by_all(balance.scope)) continue;
    const bool refuses = balance.quota == nullptr || balance.quota->on_exceed == OnExceed::refuse;
    if (refuses && is_tighter(balance, shown.tightest)) shown.tightest = &balance;
    if (balance.quota != nullptr && is_tighter(balance, shown.quota)) shown.quota = &balance;
  }
  if (shown.tightest == nullptr) shown.tightest = shown.quota;
  return shown;
}

template <typename Add>
[[gnu::noinline]] void add_number(Add& add, std::string_view name, std::int64_t number) {
  const fmt::format_int text(number);
  add(name, std::string_view(text.data(), text.size()));
}

template <typename Add>
void add_balance_headers(const Decision& decision, Add& add) {
  const HeaderFamilies families = decision.internals().domain.headers;
  // A fallback's counts are not the caller's balance.
  const Balances balances = decision.degraded() ? Balances() : decision.balances();
  const Shown shown = choose_shown(balances);
  if (families.x_ratelimit) {
    if (shown.tightest != nullptr) {
      add_number(add, "X-RateLimit-Limit", shown.tightest->limit);
      add_number(add, "X-RateLimit-Remaining", shown.tightest->remaining);
    }
    add_number(add, "X-RateLimit-Cost", decision.price().bucket);
    const Plan* const plan = decision.internals().plan;
    add(std::string_view("X-RateLimit-Policy"), plan != nullptr ? plan->label() : kCustomLabel);
  }
  if (families.x_quota && shown.quota != nullptr) {
    add_number(add, "X-Quota-Limit", shown.quota->limit);
    add_number(add, "X-Quota-Used", shown.quota->used);
    add_number(add, "X-Quota-Remaining", shown.quota->remaining);
    add_number(add, "X-Quota-Cost", decision.price().quota);
    add(std::string_view("X-Quota-Reset"), iso_date(shown.quota->resets_at).view());
  }
  if (families.ietf && shown.tightest != nullptr) {
    const IetfFields fields(decision, balances);
    add(std::string_view("RateLimit-Policy"), fields.policy());
    add(std::string_view("RateLimit"), fields.state());
  }
}

inline bool has_own_limits(const DecisionState& state) {
  if (state.grant == nullptr) return false;
  // A stacked claim is there only if it has limits, and the client's own come first.
  return !state.grant->counters.allowance.unlimited() ||
         (state.terms.size() > 1 && !is_shared_by_all(state.terms[1].scope));
}

inline bool shows_balance(const Decision& decision) {
  const Decision::Internals internals = decision.internals();
  const HeaderFamilies families = internals.domain.headers;
  return (families.x_ratelimit || families.x_quota || families.ietf) &&
         (decision.allowed() || http::status(decision) == 429) && has_own_limits(internals.state);
}

template <typename Add>
[[gnu::noinline]] void add_retry_after(const Decision& decision, std::int64_t seconds, Add& add) {
  if (decision.internals().domain.retry_after == RetryAfterFormat::seconds) {
    add_number(add, "Retry-After", seconds);
  } else {
    const UnixSeconds date = seconds_rounded_up(decision.time() + decision.wait());
    add(std::string_view("Retry-After"), http_date(date).view());
  }
}

template <typename Add>
[[gnu::noinline]] void add_server_timing(Micros waited, Add& add) {
  std::array<char, 40> text;
  std::snprintf(text.data(), text.size(), "tilegate;dur=%" PRId64, millis_rounded_up(waited));
  add(std::string_view("Server-Timing"), std::string_view(text.data()));
}

/// `ours` says that the response is the library's own, so that no host adds its CORS headers.
template <typename Add>
void add_cors_headers(const ResolvedDomain& domain, std::string_view origin, bool ours, Add& add) {
  if (domain.cors.empty()) return;
  add(std::string_view("Access-Control-Expose-Headers"), kExposedHeaders);
  if (!ours) return;
  const std::string_view allowed = domain.allowed_origin(origin);
  if (!allowed.empty()) add(std::string_view("Access-Control-Allow-Origin"), allowed);
  if (allowed != "*") add(std::string_view("Vary"), std::string_view("Origin"));
}

}  // namespace tilegate::detail

namespace tilegate::http {

/// Calls `add(name, value)` with two `std::string_view`s, valid during that call, for each header
/// of the response. `origin` is the request's `Origin` header. Thread-safe; never blocks or
/// allocates.
template <typename Add>
void for_each_header(const Decision& decision, Add&& add, std::string_view origin = {}) {
  using namespace std::string_view_literals;
  const bool shows_balance = detail::shows_balance(decision);
  if (shows_balance) detail::add_balance_headers(decision, add);
  if (const auto wait = decision.retry_after()) detail::add_retry_after(decision, *wait, add);
  if (decision.waited() > 0) detail::add_server_timing(decision.waited(), add);
  if (decision.outcome() == Outcome::unauthenticated) add("WWW-Authenticate"sv, "ApiKey"sv);
  if (!decision.allowed()) {
    add("Cache-Control"sv, "no-store"sv);
  } else if (shows_balance) {
    add("Cache-Control"sv, "private"sv);
  }
  detail::add_cors_headers(decision.internals().domain, origin, !decision.allowed(), add);
}

}  // namespace tilegate::http
