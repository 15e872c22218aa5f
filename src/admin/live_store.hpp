#pragma once

// The store that servers are using.

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilegate/limits/calendar.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::admin {

/// The path of a `file:` URL.
std::optional<std::string> store_file(const std::string& url);

/// Opens a store but never creates one, since a mistyped path would look like a month without use.
absl::StatusOr<std::shared_ptr<CounterStore>> open_live_store(const std::string& url);

/// Of the consumer with this id, or of all if it is empty. Throws `Error` if the store has no
/// reports, or cannot be reached.
std::vector<Usage> read_meters(CounterStore& store, Month month, const std::string& consumer = "");

/// `wanted`, or else the current one. Throws `Error` if stores keep no meters for it at `now`.
Month metered_month(std::optional<Month> wanted, const Calendar& calendar, UnixSeconds now);

}  // namespace tilegate::admin
