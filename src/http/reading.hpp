#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "http/text_arena.hpp"
#include "tilegate/cost/map_request.hpp"

namespace tilegate::http {

enum class OgcService : std::uint8_t { unknown, wms, wmts, wfs, wcs };

/// Why a request is a `bad_request`.
struct Flaw {
  int status = 400;       ///< 400, 413 or 414.
  std::string parameter;  ///< Empty if no one parameter is at fault.
  /// A sentence that names the parameter. It never quotes a value, which could hold an API key.
  std::string detail;
};

/// What was made of a request. Its views point into the request, the policy or `text`.
struct Reading {
  MapRequest request;
  std::optional<Flaw> flaw;
  /// For the form of an exception report. A reader sets both as early as it can, flaw or not.
  OgcService service = OgcService::unknown;
  std::string_view version;  ///< As the client wrote it; empty if it gave none.
  TextArena text;

  /// Refuses the request. Of several flaws the first is kept, so a reader may simply go on.
  void refuse(std::string_view parameter, std::string detail, int status = 400) {
    if (!flaw) flaw = Flaw{status, std::string(parameter), std::move(detail)};
  }
};

}  // namespace tilegate::http
