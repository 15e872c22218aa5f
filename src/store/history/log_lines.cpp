#include "store/history/log_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "store/history/row_text.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

constexpr std::string_view kNamedByPolicy = "p";
constexpr std::string_view kNamedByClient = "c";

/// Returns what follows the last tab, and leaves in `text` what precedes it.
std::string_view take_last_cell(std::string_view& text) {
  const std::string_view cell = text.substr(text.rfind('\t') + 1);
  text.remove_suffix(cell.size() + 1);
  return cell;
}

}  // namespace

std::string history_line(const HistoryEntry& entry) {
  return fmt::format("{}\t{}\t{}\t{}\n", escape_cell(entry.consumer),
                     entry.listed ? kNamedByPolicy : kNamedByClient, row_name(entry),
                     counts_text(entry.counts));
}

void LineSums::add(std::string_view line) {
  // A power cut can leave zeros in place of some bytes.
  if (std::count(line.begin(), line.end(), '\t') != 7 || line.find('\0') != line.npos) return;
  const std::optional<HistoryCounts> counts = read_counts(take_last_cell(line));
  if (!counts) return;
  Row row;
  row.consumer = take_until(line, '\t');
  row.origin = take_until(line, '\t');
  row.layer = take_last_cell(line);
  row.before_layer = line;
  if (!keeps_name(row)) row = {row.consumer, kNamedByPolicy, row.before_layer, kOtherLayers};
  rows_[row] += *counts;
}

bool LineSums::keeps_name(const Row& row) {
  if (row.origin == kNamedByPolicy) return true;
  auto& names = unlisted_names_[row.consumer];
  if (names.size() < kMostUnlistedLayers) names.insert(row.layer);
  return names.contains(row.layer);
}

std::string LineSums::text() const {
  std::string lines;
  for (const auto& [row, counts] : rows_) {
    fmt::format_to(std::back_inserter(lines), "{}\t{}\t{}\t{}\t{}\n", row.consumer, row.origin,
                   row.before_layer, row.layer, counts_text(counts));
  }
  return lines;
}

void LineSums::visit_rows(Month period, HistoryStore::Visit visit) const {
  HistoryEntry entry;
  entry.period = period;
  for (const auto& [row, counts] : rows_) {
    std::optional<std::string> consumer = unescape_cell(row.consumer);
    if (!consumer || !read_row_name(fmt::format("{}\t{}", row.before_layer, row.layer), entry)) {
      continue;
    }
    entry.consumer = *std::move(consumer);
    entry.counts = counts;
    visit(entry);
  }
}

}  // namespace tilegate::detail
