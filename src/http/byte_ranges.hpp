#pragma once

// What a request for a file, or for ranges of it, asks for.

#include "protocols/reading.hpp"
#include "tilegate/http/request.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::http {

/// Sets `repetitions` of the reading's request, by the bytes asked for. Needs the channel's
/// `block_size`.
void read_byte_ranges(const Request& request, const Channel& channel, protocols::Reading& reading);

}  // namespace tilegate::http
