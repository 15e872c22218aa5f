#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tilegate/store/charge.hpp"

namespace tilegate::remote {

/// Names one meter or one quota, in one period, well enough for any process to add to it.
///
/// Journal files hold these bytes, so a change here is a new format version.
struct JournalEntry {
  struct Counter {
    Key owner;
    Key counters;             ///< A quota's.
    std::int64_t period = 0;  ///< The end of a quota's period, or the index of a meter's month.
    Units limit = 0;
    OwnerKind owner_kind = OwnerKind::consumer;
    PeriodUnit unit = PeriodUnit::month;
    QuotaScope scope = QuotaScope::domain;
    OnExceed on_exceed = OnExceed::refuse;
    std::uint32_t is_meter = 0;
  };
  static_assert(std::has_unique_object_representations_v<Counter>, "its bytes are hashed");

  Counter counter;
  InlineText<kMaxNameSize> id;
  InlineText<kMaxNameSize> domain;

  /// Needs `charge.meter`.
  static JournalEntry meter_of(const Charge& charge);
  static JournalEntry quota_of(const Charge& charge, std::size_t claim, std::size_t quota);

  /// A hash of all that it says, and so its checksum too.
  Key key() const;

  /// The `Intent::record` that adds `units` to this counter alone.
  Charge record(Units units, Instant now) const;
};

}  // namespace tilegate::remote
