#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocols/parameters.hpp"
#include "protocols/reading.hpp"
#include "tilegate/http/request.hpp"

namespace tilegate::http {

using protocols::Parameters;
using protocols::Reading;

/// What becomes of a body that is neither a form nor XML, or is compressed.
enum class OtherBodies : std::uint8_t { ignore, refuse };

/// `Content-Length`; 0 if there is none, and the largest size if it is no number.
std::size_t declared_body_size(const Request& request);

/// Adds a form's fields to `parameters`. Returns the body if it is XML, and nothing otherwise.
std::string_view read_body(const Request& request, std::size_t max_size, OtherBodies others,
                           Parameters& parameters, Reading& reading);

}  // namespace tilegate::http
