#include "cli/live_store.hpp"

#include <absl/time/civil_time.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "store/descriptor.hpp"
#include "store/store_url.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::cli {

void require(const absl::Status& status) {
  if (!status.ok()) throw Failure(printable(detail::from_absl(status.message())));
}

std::optional<std::string> store_file(const std::string& url) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (!parsed.ok() || parsed->scheme() != "file") return std::nullopt;
  return parsed->path();
}

absl::StatusOr<std::shared_ptr<CounterStore>> open_live_store(const std::string& url) {
  const absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  if (url.empty() || (parsed.ok() && parsed->scheme() == "memory")) {
    return absl::FailedPreconditionError(
        "a memory: store lives in one server, which counts by itself and forgets at a restart; "
        "read that server's /metrics, or give it a file: or redis: store");
  }
  const std::optional<std::string> file = store_file(url);
  if (file && !file->empty() && access(file->c_str(), F_OK) != 0) {
    return detail::file_failure("open the store file", *file);
  }
  return open_store(url);
}

std::vector<Usage> read_meters(CounterStore& store, Month month) {
  return required(store.admin()->usage(month));
}

Month parse_month(const std::string& text, const Calendar& calendar, UnixSeconds now) {
  absl::CivilMonth civil;
  if (!absl::ParseCivilTime(text, &civil) || civil.year() < 1970 || civil.year() > 2100) {
    throw Failure("--period must be a month, like 2026-11", Exit::bad_usage);
  }
  const Month month = Month::of(static_cast<int>(civil.year()), civil.month());
  if (month.index > calendar.month(now).index) throw Failure(month_text(month) + " has not begun");
  if (meter_expiry(month) <= now) {
    throw Failure(month_text(month) + " is gone: a meter is kept for 13 months after its end");
  }
  return month;
}

std::string month_text(Month month) { return fmt::format("{}-{:02}", month.year(), month.month()); }

const detail::Account* find_account(const Policy& policy, const std::string& name) {
  const std::vector<detail::Account>& accounts = policy.compiled().accounts;
  for (const auto member : {&Consumer::name, &Consumer::id, &Consumer::username}) {
    const auto has_it = [&](const detail::Account& each) { return each.consumer->*member == name; };
    // Several may share a username, which then names none of them.
    if (name.empty() || std::count_if(accounts.begin(), accounts.end(), has_it) != 1) continue;
    return &*std::find_if(accounts.begin(), accounts.end(), has_it);
  }
  return nullptr;
}

const detail::Plan* unlisted_plan(const Policy& policy, const std::string& tier) {
  if (tier.empty()) return policy.compiled().default_plan;
  if (!policy.compiled().tiers.contains(tier)) {
    throw Failure(fmt::format("the policy has no tier '{}'", printable(tier)));
  }
  const detail::Plan* plan = policy.compiled().find_tier(tier);
  return plan != nullptr ? plan : policy.compiled().default_plan;
}

}  // namespace tilegate::cli
