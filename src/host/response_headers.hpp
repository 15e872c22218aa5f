#pragma once

// How a host merges an admission's headers with those of a response that a backend has made.

#include <array>
#include <string>
#include <string_view>

#include "tilegate/detail/text.hpp"

namespace tilegate::host {

/// A CDN prefers these to Cache-Control, so they are removed wherever that is set.
inline constexpr std::array<const char*, 2> kCdnCacheHeaders = {"CDN-Cache-Control",
                                                                "Surrogate-Control"};

/// Whether our header is sent beside the backend's. Any other replaces it.
inline bool is_list_header(std::string_view name) {
  return name == "Vary" || name == "Server-Timing" || name == "Access-Control-Expose-Headers";
}

/// Appends the directives of a Cache-Control header to `merged`, which begins with `private`, but
/// for those that address shared caches.
inline void append_private_directives(std::string& merged, std::string_view cache_control) {
  while (!cache_control.empty()) {
    const std::string_view directive = detail::trim(detail::take_until(cache_control, ','));
    const auto is = [&](std::string_view name) {
      return detail::equals_ignoring_case(directive.substr(0, name.size()), name);
    };
    const bool is_ours = detail::equals_ignoring_case(directive, "private");
    if (directive.empty() || is_ours || is("public") || is("s-maxage")) continue;
    merged.append(", ").append(directive);
  }
}

}  // namespace tilegate::host
