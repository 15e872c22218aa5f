#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "protocols/text_arena.hpp"
#include "tilegate/cost/map_request.hpp"

namespace tilegate::protocols {

enum class OgcService : std::uint8_t { unknown, wms, wmts, wfs, wcs };

/// Why a request is a `bad_request`.
struct Flaw {
  int status = 400;       ///< 400, 413 or 414.
  std::string parameter;  ///< Empty if no one parameter is at fault.
  /// A sentence that names the parameter. It never quotes a value, which could hold an API key.
  std::string detail;
};

/// As much of a parameter's name as a refusal repeats. A client may make one of any length.
inline std::string_view shown_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  return name.substr(0, kLongest);
}

/// What was made of a request. Its views point into the request, the policy or `text`.
struct Reading {
  MapRequest request;
  std::optional<Flaw> flaw;
  /// For the form of an exception report. A reader sets both as early as it can, flaw or not.
  OgcService service = OgcService::unknown;
  std::string_view version;  ///< As the client wrote it; empty if it gave none.
  /// How many more nodes and attributes may be searched by name. Each XML document adds to it.
  std::size_t xml_searches_left = 0;
  /// The same for the predicates and geometries' elements that may be read.
  std::size_t gml_elements_left = 0;
  TextArena text;

  /// Refuses the request. Of several flaws the first is kept, so a reader may simply go on.
  void refuse(std::string_view parameter, std::string detail, int status = 400) {
    if (!flaw) flaw = Flaw{status, std::string(shown_name(parameter)), std::move(detail)};
  }
};

}  // namespace tilegate::protocols
