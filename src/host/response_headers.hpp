#pragma once

// How a host merges an admission's headers with those of a response that a backend has made.

#include <string>
#include <string_view>

#include "tilegate/detail/text.hpp"

namespace tilegate::host {

/// Whether our header is sent beside the backend's. Any other replaces it.
inline bool is_list_header(std::string_view name) {
  return name == "Vary" || name == "Server-Timing" || name == "Access-Control-Expose-Headers";
}

/// The backend's Cache-Control with `private` added and the directives for shared caches removed.
inline std::string private_cache_control(std::string_view backends) {
  std::string merged = "private";
  while (!backends.empty()) {
    const std::string_view directive = detail::trim(detail::take_until(backends, ','));
    const auto is = [&](std::string_view name) {
      return detail::equals_ignoring_case(directive.substr(0, name.size()), name);
    };
    const bool is_ours = detail::equals_ignoring_case(directive, "private");
    if (directive.empty() || is_ours || is("public") || is("s-maxage")) continue;
    merged.append(", ").append(directive);
  }
  return merged;
}

/// Puts one of our headers on a response, which has `add(name, value)`, `remove(name)`, and
/// `cache_control()` for all its values of that header with commas between them.
template <typename Response>
void merge_header(const Response& response, std::string_view name, std::string_view value) {
  if (name == "Content-Type") return;  // A server has it in a field of its own.
  std::string merged;
  if (name == "Cache-Control") {
    if (value == "private") value = merged = private_cache_control(response.cache_control());
    // A CDN prefers these to Cache-Control.
    response.remove("CDN-Cache-Control");
    response.remove("Surrogate-Control");
  }
  if (!is_list_header(name)) response.remove(name);
  response.add(name, value);
}

}  // namespace tilegate::host
