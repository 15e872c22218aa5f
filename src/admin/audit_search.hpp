#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "admin/json.hpp"
#include "tilegate/limits/units.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::admin {

struct Trace {
  std::string id;
  std::string traceparent;  ///< Empty if only the id is known.

  /// Reads a trace id or a whole `traceparent`.
  static std::optional<Trace> parse(const std::string& text);
};

struct FoundRefusal {
  Json record;
  Micros time = 0;
  std::string place;    ///< `FILE:LINE`
  bool folded = false;  ///< The trace is one of the record's repeats, and not its first refusal.

  /// Whether a flood left only a count. The record then covers only the consumer in the query.
  bool is_summary() const { return record.contains("summary"); }
};

/// Needs a trace, or else a time together with a consumer or an address.
struct RefusalQuery {
  std::string audit;  ///< The audit folder.
  std::optional<Trace> trace;
  std::string consumer;
  std::optional<Address> address;
  std::optional<Micros> at;  ///< Only refusals within an hour of this time match.
  std::function<void(std::uint64_t lines_read)> on_progress;  ///< May be empty.
  /// With this and no trace, every record from `at` up to this time goes to `on_refusal`, in no
  /// order, and not into the result. A record for which that throws a JSON error is unreadable.
  std::optional<Micros> until;
  std::function<void(const FoundRefusal&)> on_refusal;

  bool is_complete() const { return trace || (at && (!consumer.empty() || address)); }
};

struct RefusalSearch {
  /// Every refusal of the trace, oldest first. Without a trace, the one nearest to the time.
  std::vector<FoundRefusal> refusals;
  std::uint64_t unreadable_lines = 0;
  std::string first_unreadable;    ///< `FILE:LINE`
  std::uint64_t only_counted = 0;  ///< Refusals near the time that a flood left only as a count.
  std::string first_summary;       ///< `FILE:LINE`
};

/// Searches the audit trail. Blocks on the disk. To find nothing is not an error.
RefusalSearch find_refusals(const RefusalQuery& query);

}  // namespace tilegate::admin
