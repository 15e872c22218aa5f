#pragma once

// The text in which every store keeps the rows of the history.

#include <optional>
#include <string>
#include <string_view>

#include "store/history/history_store.hpp"

namespace tilegate::detail {

/// With C's escapes for control characters, so that it holds no tab and no line break.
std::string escape_cell(std::string_view text);
std::optional<std::string> unescape_cell(std::string_view cell);

/// `2026-11`
std::string period_text(Month period);

/// The day, domain, key, outcome and layer, with tabs between them.
std::string row_name(const HistoryEntry& entry);
/// Sets those members. Returns false if the text is no row's name.
bool read_row_name(std::string_view name, HistoryEntry& entry);

/// The three counts, with spaces between them.
std::string counts_text(const HistoryCounts& counts);
std::optional<HistoryCounts> read_counts(std::string_view text);

}  // namespace tilegate::detail
