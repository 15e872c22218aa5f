#include "server/store_log.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <cstdio>
#include <thread>

namespace tile_server {
namespace {

void log_line(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

}  // namespace

StoreLog::StoreLog(tilegate::http::Filter& filter, const std::string& url)
    : filter_(filter),
      kind_(url.empty() ? "memory" : url.substr(0, url.find(':'))),
      has_fallback_(absl::StrContains(url, "?fallback=") || absl::StrContains(url, "&fallback=")) {}

void StoreLog::report_start() const {
  const absl::StatusOr<tilegate::StoreHealth> health = filter_.gate().store().admin()->health();
  if (!health.ok()) {
    return log_line(fmt::format(
        "Store: {}, which cannot be used: {}\nUntil it can, requests follow `on_store_failure`",
        kind_, std::string(health.status().message())));
  }
  log_line(fmt::format("Store: {}, which {}", kind_,
                       health->shared ? "answers" : "counts for this server alone until it ends"));
  for (const tilegate::HealthFinding& found : health->findings) {
    if (found.health == tilegate::Health::ok) continue;
    log_line(fmt::format("Store {}: {}; {}",
                         found.health == tilegate::Health::warning ? "warning" : "failure",
                         found.detail, found.remedy));
  }
}

void StoreLog::note(const tilegate::Decision& decision) {
  if (decision.degraded()) {
    if (degraded_++ > 0) return;
    return log_line(
        "Decisions are degraded: the store is down, late or full, so requests follow "
        "`on_store_failure`; `tilegate doctor` says why");
  }
  // A refusal may come from a remembered balance, which says nothing of the store.
  if (degraded_ == 0 || !decision.allowed() || !decision.store_latency()) return;
  if (const auto now = std::chrono::steady_clock::now(); now >= minute_ends_) {
    minute_ends_ = now + std::chrono::minutes(1);
    recoveries_ = 0;
  }
  if (recoveries_ == kRecoveriesAMinute) return;
  ++recoveries_;
  log_line(fmt::format("Decisions have recovered, after {} without the store", degraded_));
  degraded_ = 0;
}

void StoreLog::report_stop() const {
  const tilegate::CounterStore& store = filter_.gate().store();
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!has_fallback_ && store.activity().journal_units > 0 &&
         std::chrono::steady_clock::now() < give_up) {
    filter_.upkeep();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }

  const tilegate::StoreActivity activity = store.activity();
  if (activity.journal_units > 0) {
    log_line(
        fmt::format("Billable units served in an outage that {}: {}{}",
                    has_fallback_ ? "wait in the fallback file" : "are lost with this server",
                    activity.journal_units,
                    has_fallback_ ? "" : "; `fallback=file:PATH` in the store's URL keeps them"));
  }
  if (activity.lost_units > 0) {
    log_line(fmt::format(
        "Billable units that found the journal full, and are lost: {}; raise `journal_capacity`",
        activity.lost_units));
  }
  if (activity.unknown_units > 0) {
    log_line(fmt::format("Billable units that the store may or may not have counted: {}",
                         activity.unknown_units));
  }
}

}  // namespace tile_server
