#pragma once

// The lines of the audit trail. docs/reference/audit.md describes them. Fields and events may be
// added; any other change needs a new `kAuditFormat`.

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "tilegate/limits/units.hpp"

namespace tilegate::detail {

struct AuditedRefusal;
class RefusalSummary;
struct SummaryKey;

inline constexpr int kAuditFormat = 1;

/// `2026-06-01T12:00:00.250000Z`
std::string audit_time(Micros time);
/// `2026-06-01T12:00:00Z`
std::string utc_text(UnixSeconds time);

/// The fields that every record begins with.
nlohmann::ordered_json audit_record(std::string_view event, Micros time);
/// Bytes that are not UTF-8 become U+FFFD.
std::string audit_line(const nlohmann::ordered_json& record);

std::string refusal_line(const AuditedRefusal& refusal);
/// It names as many consumers as fit in `room_for_names` bytes.
std::string summary_line(const SummaryKey& key, const RefusalSummary& summary,
                         std::size_t room_for_names);
std::string policy_line(Micros time, std::string_view version, std::string_view previous);
std::string reload_failure_line(Micros time, std::string_view errors);
std::string loss_line(Micros time, std::uint64_t count, std::string_view cause);

}  // namespace tilegate::detail
