#pragma once

// Where a request carries its API key, as the policy's `identity` says.

#include <cstddef>
#include <string_view>

#include "protocols/parameters.hpp"
#include "tilegate/http/request.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::http {

struct HeaderKey {
  std::string_view key;
  std::string_view whole = {};  ///< The header's value, if that has a scheme before the key.
};

/// From the first of the headers that has a value.
HeaderKey key_in_headers(const Request& request, const Identity& identity);

/// From the first of the parameters that has a value.
std::string_view key_in_parameters(const protocols::Parameters& parameters,
                                   const Identity& identity);

/// Whether the path has `identity.path_prefix`, which must not be empty, at its start.
bool is_below_prefix(const detail::Segments& path, const detail::Segments& prefix);

/// A path, or a target in either form, from the slash after its first `count` segments. It is
/// empty if there is no such slash.
std::string_view without_segments(std::string_view target, std::size_t count);

}  // namespace tilegate::http
