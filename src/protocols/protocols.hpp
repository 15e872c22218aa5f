#pragma once

// Where the filter hands a request to the reader of its channel's protocol.

#include <absl/types/span.h>

#include <string_view>

#include "protocols/parameters.hpp"
#include "protocols/reading.hpp"
#include "tilegate/cost/crs.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::protocols {

struct ReaderInput {
  std::string_view method;
  /// The whole path's segments, decoded and normalised: none is empty, `.` or `..`.
  absl::Span<const std::string_view> path;
  const Parameters& parameters;
  /// The body, within the size limit, if it begins as XML does; a form is in `parameters`.
  std::string_view xml;
  const Channel& channel;
  const CrsResolver* crs_resolver = nullptr;
  absl::Span<const Grid> grids = {};              ///< The policy's own.
  std::optional<std::string_view> api_path = {};  ///< As in `Request`.
  std::string_view body = {};                     ///< All of it, whatever its type.
};

/// Reads a request of an `ows`, `ogcapi` or `arcgis` channel. `reading` may already have a flaw;
/// its service and version are wanted all the same.
void read_protocol(const ReaderInput& input, Reading& reading);

/// Sets only the service and version of `reading`, in one pass over the request.
void read_service(const ReaderInput& input, Reading& reading);

}  // namespace tilegate::protocols
