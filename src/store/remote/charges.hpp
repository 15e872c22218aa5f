#pragma once

// Ways to remember a charge that do not keep its policy alive.

#include <cstddef>
#include <optional>
#include <string_view>

#include "tilegate/store/charge.hpp"

namespace tilegate::remote {

/// Stands for one claim's counters, limits, periods and meter. What is remembered under it is no
/// longer found once a limit is edited or a period ends.
Key terms_of(const Charge& charge, std::size_t claim);

/// A charge of nothing with one claim, which owns copies of its counters and domain.
Charge single_claim_charge(const Claim& claim, std::string_view domain, std::optional<Month> meter);

/// The same for one claim of `charge`, with the meter if that goes with it.
Charge single_claim_charge(const Charge& charge, std::size_t claim);

}  // namespace tilegate::remote
