#pragma once

#include <optional>

#include "protocols/reading.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::http {

/// What a refusal needs of the request, which may be gone by the time that the store answers.
struct RefusalContext {
  std::optional<protocols::Flaw> flaw;
  bool speaks_ows = false;
  protocols::OgcService service = protocols::OgcService::unknown;
  InlineText<15> version;
  InlineText<kMaxNameSize> origin = {};  ///< The start of `Caller::origin`.
};

/// The status and body of a refused decision: an OGC exception report, or else RFC 9457's JSON.
/// The body is empty if there is no memory for it.
detail::Answer refusal(const Decision& decision, const RefusalContext& context) noexcept;

}  // namespace tilegate::http
