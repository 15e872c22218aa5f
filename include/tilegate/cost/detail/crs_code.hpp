#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

inline constexpr std::string_view kLatLon = "EPSG:4326";
inline constexpr std::string_view kLonLat = "CRS:84";
inline constexpr std::string_view kWebMercator = "EPSG:3857";
/// Bytes. The longest URI of a code has fewer.
inline constexpr std::size_t kMaxCrsCodeSize = 128;

inline bool is_code_word(std::string_view word) {
  return !word.empty() && word.size() <= 24 &&
         std::all_of(word.begin(), word.end(),
                     [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// `AUTHORITY:CODE` from an upper-case name, or nothing.
inline std::string authority_and_code(std::string_view name) {
  const auto consume = [&name](std::string_view prefix) {
    const bool found = starts_with(name, prefix);
    if (found) name.remove_prefix(prefix.size());
    return found;
  };
  std::string_view separators = ":";
  bool has_version = false;
  if (consume("HTTP://") || consume("HTTPS://")) {
    consume("WWW.");
    if (!consume("OPENGIS.NET/DEF/CRS/") && !consume("OPENGIS.NET/GML/SRS/")) return {};
    separators = "/.#";  // EPSG/0/4326, EPSG.XML#4326
    has_version = true;
  } else if (consume("URN:")) {
    has_version =
        consume("OGC:DEF:CRS:") || consume("X-OGC:DEF:CRS:") || consume("OPENGIS:DEF:CRS:");
    if (!has_version) return {};
  }
  const std::size_t first = name.find_first_of(separators);
  const std::size_t last = name.find_last_of(separators);
  if (first == std::string_view::npos || (!has_version && last > first + 1)) return {};
  const std::string_view authority = name.substr(0, first);
  std::string_view code = name.substr(last + 1);
  while (code.size() > 1 && code.front() == '0') code.remove_prefix(1);
  if (!is_code_word(authority) || !is_code_word(code)) return {};
  return std::string(authority).append(":").append(code);
}

/// The one name of a CRS that is given as a code, a CURIE, an OGC URN or an OGC URI. Empty for
/// anything else, such as a path, another URL or a definition.
inline std::string crs_code(std::string_view name) {
  for (const std::string_view usual : {kWebMercator, kLatLon, kLonLat}) {
    if (name == usual) return std::string(usual);
  }
  name = trim(name);
  if (name.size() > kMaxCrsCodeSize) return {};
  std::string upper(name);
  absl::AsciiStrToUpper(&upper);
  if (upper.size() > 2 && upper.front() == '[' && upper.back() == ']') {
    upper = upper.substr(1, upper.size() - 2);
  }
  if (upper == "CRS84") return std::string(kLonLat);
  std::string code = authority_and_code(upper);
  if (is_one_of(code, {"OGC:CRS84", "OGC:CRS84H", "OGC:84"})) return std::string(kLonLat);
  if (is_one_of(code, {"EPSG:900913", "EPSG:3785", "EPSG:102100", "EPSG:102113", "ESRI:102100",
                       "ESRI:102113", "OSGEO:41001"})) {
    return std::string(kWebMercator);
  }
  return code;
}

}  // namespace tilegate::detail
