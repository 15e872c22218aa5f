#pragma once

#include <cstddef>

#include "observe/prometheus/family.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::detail {

/// When active consumers and keys expire: the next `room` of them, and none that has expired.
void add_expiry_gauges(const Policy& policy, UnixSeconds now, std::size_t room, Families& families);

}  // namespace tilegate::detail
