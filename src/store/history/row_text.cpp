#include "store/history/row_text.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

/// `absl::ParseCivilTime` would take longer than all the rest of a row.
std::optional<absl::CivilDay> read_row_day(std::string_view text) {
  int year = 0;
  int month = 0;
  int day = 0;
  for (int* part : {&year, &month, &day}) {
    if (!absl::SimpleAtoi(to_absl(take_until(text, '-')), part)) return std::nullopt;
  }
  return absl::CivilDay(year, month, day);
}

}  // namespace

std::string escape_cell(std::string_view text) { return absl::Utf8SafeCEscape(to_absl(text)); }

std::optional<std::string> unescape_cell(std::string_view cell) {
  std::string text;
  return absl::CUnescape(to_absl(cell), &text) ? std::optional(std::move(text)) : std::nullopt;
}

std::string period_text(Month period) {
  return fmt::format("{}-{:02}", period.year(), period.month());
}

std::string row_name(const HistoryEntry& entry) {
  return fmt::format("{}-{:02}-{:02}\t{}\t{}\t{}\t{}", entry.day.year(), entry.day.month(),
                     entry.day.day(), escape_cell(entry.domain), escape_cell(entry.key),
                     entry.outcome, escape_cell(entry.layer));
}

bool read_row_name(std::string_view name, HistoryEntry& entry) {
  if (std::count(name.begin(), name.end(), '\t') != 4) return false;
  const std::optional<absl::CivilDay> day = read_row_day(take_until(name, '\t'));
  if (!day) return false;
  entry.day = *day;
  for (std::string* member : {&entry.domain, &entry.key, &entry.outcome, &entry.layer}) {
    std::optional<std::string> text = unescape_cell(take_until(name, '\t'));
    if (!text) return false;
    *member = *std::move(text);
  }
  return true;
}

std::string counts_text(const HistoryCounts& counts) {
  return fmt::format("{} {} {}", counts.requests, counts.layer_requests, counts.units);
}

std::optional<HistoryCounts> read_counts(std::string_view text) {
  HistoryCounts counts;
  for (std::int64_t* count : {&counts.requests, &counts.layer_requests, &counts.units}) {
    if (!absl::SimpleAtoi(to_absl(take_until(text, ' ')), count)) return std::nullopt;
    *count = std::clamp(*count, -kMaxTotal, kMaxTotal);
  }
  return text.empty() ? std::optional(counts) : std::nullopt;
}

}  // namespace tilegate::detail
