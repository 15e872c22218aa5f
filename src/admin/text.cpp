#include "admin/text.hpp"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <system_error>

namespace tilegate::admin {

std::optional<Micros> parse_time(std::string_view text, const char* format, absl::TimeZone zone) {
  absl::Time time;
  if (!absl::ParseTime(format, std::string(text), zone, &time, nullptr)) return std::nullopt;
  const Micros micros = absl::ToUnixMicros(time);
  if (micros < 0 || micros >= kEndOfTime) return std::nullopt;
  return micros;
}

std::optional<Micros> parse_time(std::string_view text) {
  const std::optional<Micros> strict = parse_time(text, absl::RFC3339_full);
  return strict ? strict : parse_time(text, "%Y-%m-%d %H:%M:%E*S %Ez");
}

std::optional<Month> parse_month(const std::string& text) {
  absl::CivilMonth civil;
  if (!absl::ParseCivilTime(text, &civil)) return std::nullopt;
  if (civil.year() < 1970 || civil.year() > 2100) return std::nullopt;
  return Month::of(static_cast<int>(civil.year()), civil.month());
}

std::string month_text(Month month) { return fmt::format("{}-{:02}", month.year(), month.month()); }

std::optional<absl::CivilDay> parse_day(const std::string& text) {
  absl::CivilDay day;
  if (!absl::ParseCivilTime(text, &day) || day.year() < 1970 || day.year() > 2100)
    return std::nullopt;
  return day;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kMostShown = 3;
  if (names.size() <= kMostShown) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + kMostShown, ", "),
                     names.size() - kMostShown);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string{character};
  }
  return shown;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace tilegate::admin
