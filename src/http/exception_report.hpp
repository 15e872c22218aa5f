#pragma once

#include <string>
#include <string_view>

#include "protocols/reading.hpp"

namespace tilegate::http {

using protocols::OgcService;

/// A refusal as an OGC service words it. `code`, `locator` and `text` are valid UTF-8.
struct OgcException {
  OgcService service = OgcService::unknown;
  std::string_view version;  ///< The request's; the service's latest is taken for any other.
  std::string_view code;
  std::string_view locator;  ///< May be empty.
  std::string_view text;
};

/// WMS 1.1 and WCS 1.0 name a type of their own, but GDAL shows an HTTP error's body only if it is
/// text.
inline constexpr std::string_view kReportContentType = "text/xml";

/// The report in the form that the service has in that version.
std::string exception_report(const OgcException& exception);

}  // namespace tilegate::http
