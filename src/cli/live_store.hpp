#pragma once

// The store that servers are using, for the commands that look at it or change it.

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "observe/standings.hpp"

namespace tilegate::cli {

/// Ends the program unless the status is OK.
void require(const absl::Status& status);

template <typename Value>
Value required(absl::StatusOr<Value> result) {
  require(result.status());
  return *std::move(result);
}

/// The path of a `file:` URL.
std::optional<std::string> store_file(const std::string& url);

/// Never makes a store: a mistyped path must not pass for a month without use.
absl::StatusOr<std::shared_ptr<CounterStore>> open_live_store(const std::string& url);

/// The meters of a month.
std::vector<Usage> read_meters(CounterStore& store, Month month);

/// Reads `2026-11`, and fails on a month that no meter holds at `now`.
Month parse_month(const std::string& text, const Calendar& calendar, UnixSeconds now);
std::string month_text(Month month);

/// The consumer that has this name, username or id; null if the policy lists none.
const detail::Account* find_account(const Policy& policy, const std::string& name);

/// The rules of names that the policy does not list: those of `tier`, else of the default tier.
const detail::Plan* unlisted_plan(const Policy& policy, const std::string& tier);

}  // namespace tilegate::cli
