// mod_tile has a missing tile rendered in its map_to_storage hook, long before Apache checks access
// or this module charges. So that hook is skipped, and run just before mod_tile's handler instead.

#include "module.hpp"
#include "request_state.hpp"

namespace tilegate::apache {
namespace {

constexpr const char* kRenderingNote = "tilegate-rendering";

bool is_for_mod_tile(const request_rec* r) {
  return r->main == nullptr && view(r->handler) == "tile_serve" && current_filter() != nullptr;
}

}  // namespace

int postpone_rendering(request_rec* r) noexcept {
  return is_for_mod_tile(r) && apr_table_get(r->notes, kRenderingNote) == nullptr ? OK : DECLINED;
}

int render_tile(request_rec* r) noexcept {
  if (!is_for_mod_tile(r)) return DECLINED;
  RequestState* const state = RequestState::decided(r);
  if (state != nullptr && state->admission->is_preflight()) return DECLINED;
  apr_table_setn(r->notes, kRenderingNote, "1");
  const int status = ap_run_map_to_storage(r);
  if (state != nullptr) {
    // It has noted the date of the tile that it found before it turned to renderd, if any.
    state->result.cache_hit = status == OK && r->finfo.mtime > 0;
    // The tile exists, but renderd was down, overloaded or too slow.
    state->result.failed = status == HTTP_NOT_FOUND;
  }
  return status == OK ? DECLINED : status;
}

}  // namespace tilegate::apache
