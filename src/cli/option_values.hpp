#pragma once

// Reads the values of options. A wrong one is bad usage, and an empty text gives no value.

#include <fmt/format.h>

#include <optional>
#include <string_view>

#include <string>
#include "cli/terminal.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::cli {

template <typename Number>
Number number_within(std::string_view text, Number least, Number most, std::string_view name) {
  const std::optional<Number> number = admin::parse_number<Number>(text);
  if (number && *number >= least && *number <= most) return *number;
  throw BadUsage(fmt::format("{} must be a number from {} to {}", name, least, most));
}

inline std::optional<Micros> time_option(const std::string& text, std::string_view name) {
  if (const auto time = admin::parse_time(text); time || text.empty()) return time;
  throw BadUsage(fmt::format("{} must be {}", name, admin::kTimeExpected));
}

inline std::optional<Month> period_option(const std::string& text) {
  if (const auto month = admin::parse_month(text); month || text.empty()) return month;
  throw BadUsage("--period must be a month, like 2026-11");
}

inline std::optional<absl::CivilDay> day_option(const std::string& text, std::string_view name) {
  if (const auto day = admin::parse_day(text); day || text.empty()) return day;
  throw BadUsage(fmt::format("{} must be a day, like 2026-11-30", name));
}

inline std::optional<Address> ip_option(const std::string& text) {
  if (const auto address = Address::parse(text); address || text.empty()) return address;
  throw BadUsage("--ip must be a bare IPv4 or IPv6 address");
}

}  // namespace tilegate::cli
