#pragma once

// What a change does to a file, and to the consumers.

#include <string>
#include <vector>

#include "admin/editing/snapshot.hpp"
#include "admin/usage.hpp"

namespace tilegate::admin {

/// One entry of a list, or a whole setting of the top level.
struct Difference {
  std::string_view section;
  std::string_view name;             ///< Empty for a setting.
  const TreeNode* before = nullptr;  ///< Null if it is new.
  const TreeNode* after = nullptr;   ///< Null if it was removed.
};

/// The results point into both documents.
std::vector<Difference> differences(const Document& before, const Document& after);

/// `{total, items}`, with the first 100. Each has its sides as YAML, and its secrets hidden.
Json differences_json(const std::vector<Difference>& found);

struct Impact {
  std::vector<std::string> consumers;  ///< Whose entry or tier changes, by name.
  std::vector<std::string> unlimited;  ///< Those of them who lose all their rules.
  bool anonymous = false;              ///< Whether the limits of callers without a key change.
  /// Their quotas that refuse requests, and that would be used up at once. Each row has only those.
  std::vector<UsageRow> exhausted;
  absl::Status store;  ///< Why `exhausted` is not known.
};

/// Blocks on the store, and changes nothing in it. Without a store, `exhausted` stays empty.
Impact impact_of(const Snapshot& before, const Snapshot& after, CounterStore* store, Instant now);

}  // namespace tilegate::admin
