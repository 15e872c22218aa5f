// Answers a scrape.

#include <string>

#include "module.hpp"
#include "stop_signals.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::apache {
namespace {

absl::StatusOr<std::string> scrape() {
  const StopSignalsBlocked blocked;
  return current_filter()->metrics();
}

}  // namespace

int serve_metrics(request_rec* r) noexcept {
  if (!section_settings(r).serves_metrics.value_or(false)) return DECLINED;
  if (r->main != nullptr || r->method_number != M_GET) return HTTP_METHOD_NOT_ALLOWED;
  return guarded(r->server, HTTP_INTERNAL_SERVER_ERROR, [r] {
    const absl::StatusOr<std::string> text = scrape();
    if (!text.ok()) {
      report(APLOG_ERR, r->server, detail::from_absl(text.status().message()));
      return HTTP_INTERNAL_SERVER_ERROR;
    }
    ap_set_content_type(r, copy(r->pool, kMetricsContentType));
    ap_rwrite(text->data(), static_cast<int>(text->size()), r);
    return OK;
  });
}

}  // namespace tilegate::apache
