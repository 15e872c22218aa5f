#pragma once

// The lines of a history file. Each is an addition to one row, and a row is the sum of its lines.

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "store/history/history_store.hpp"

namespace tilegate::detail {

/// Follows a line that a crash cut short. It makes that line unreadable, since its last number may
/// lack digits.
inline constexpr std::string_view kEndOfTornLine = "!\n";

/// With its line break.
std::string history_line(const HistoryEntry& entry);

/// Adds up the lines of one file. The first names in the file are the ones that are kept, so the
/// result is the same whether or not the file has been compacted.
class LineSums {
 public:
  /// Skips a line that cannot be read. The text must outlive this object.
  void add(std::string_view line);

  /// One line for each row.
  std::string text() const;
  void visit_rows(Month period, HistoryStore::Visit visit) const;

 private:
  /// Parts of a line, still escaped.
  struct Row {
    std::string_view consumer;
    std::string_view origin;  ///< Of the layer's name.
    std::string_view before_layer;
    std::string_view layer;

    auto tie() const { return std::tie(consumer, origin, before_layer, layer); }
    bool operator==(const Row& other) const { return tie() == other.tie(); }
    template <typename Hash>
    // NOLINTNEXTLINE(readability-identifier-naming): Abseil names it.
    friend Hash AbslHashValue(Hash hash, const Row& row) {
      return Hash::combine(std::move(hash), row.tie());
    }
  };

  bool keeps_name(const Row& row);

  absl::flat_hash_map<Row, HistoryCounts> rows_;
  absl::flat_hash_map<std::string_view, absl::flat_hash_set<std::string_view>> unlisted_names_;
};

}  // namespace tilegate::detail
