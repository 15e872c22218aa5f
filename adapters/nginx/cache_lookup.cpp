// Finds out whether nginx will answer a request from its cache, and leaves the cache as it was.

#include <absl/types/span.h>

#include <utility>

#include "module.hpp"

namespace tilegate::nginx {
namespace {

/// Null if the request does not use a cache.
ngx_http_file_cache_t* cache_of(ngx_http_request_t* r) {
  const ngx_http_upstream_t& upstream = *r->upstream;
  const ngx_http_upstream_conf_t& settings = *upstream.conf;
  if (settings.cache == 0 || (r->method & settings.cache_methods) == 0 ||
      ngx_http_test_predicates(r, settings.cache_bypass) != NGX_OK) {
    return nullptr;
  }
  if (settings.cache_zone != nullptr) {
    return static_cast<ngx_http_file_cache_t*>(settings.cache_zone->data);
  }
  const std::string_view name = evaluate(r, settings.cache_value);
  auto* const* const caches = static_cast<ngx_http_file_cache_t**>(upstream.caches->elts);
  for (ngx_http_file_cache_t* cache : absl::MakeSpan(caches, upstream.caches->nelts)) {
    if (view(cache->shm_zone->shm.name) == name) return cache;
  }
  return nullptr;
}

/// Reads the entry's header at once, since `aio` would resume the request somewhere else.
ngx_int_t open_entry(ngx_http_request_t* r) {
  auto& location =
      *static_cast<ngx_http_core_loc_conf_t*>(r->loc_conf[ngx_http_core_module.ctx_index]);
  const ngx_flag_t aio = std::exchange(location.aio, NGX_HTTP_AIO_OFF);
  const ngx_int_t status = ngx_http_file_cache_open(r);
  location.aio = aio;
  return status;
}

void close_entry(ngx_http_request_t* r) {
  ngx_http_cache_t& entry = *r->cache;
  if (entry.node != nullptr) {
    // This look must not count towards `proxy_cache_min_uses`.
    ngx_shmtx_lock(&entry.file_cache->shpool->mutex);
    if (entry.node->uses > 0) entry.node->uses = (entry.node->uses - 1U) & 0x3FFU;
    ngx_shmtx_unlock(&entry.file_cache->shpool->mutex);
  }
  ngx_http_file_cache_free(&entry, nullptr);
  if (entry.file.fd != NGX_INVALID_FILE) ngx_pool_run_cleanup_file(r->pool, entry.file.fd);
  r->cached = 0;
}

bool is_answer(ngx_int_t status, const ngx_http_cache_t& entry,
               const ngx_http_upstream_conf_t& settings) {
  const bool serves_stale =
      (settings.cache_use_stale & NGX_HTTP_UPSTREAM_FT_UPDATING) != 0 || entry.stale_updating;
  if (status == NGX_HTTP_CACHE_UPDATING) return serves_stale;
  if (status == NGX_HTTP_CACHE_STALE) return serves_stale && settings.cache_background_update != 0;
  return status == NGX_OK || status >= NGX_HTTP_SPECIAL_RESPONSE;  // The last is a cached error.
}

}  // namespace

bool is_in_cache(ngx_http_request_t* r) {
  ngx_http_file_cache_t* const cache = cache_of(r);
  if (cache == nullptr) return false;
  const ngx_http_upstream_conf_t& settings = *r->upstream->conf;
  bool found = false;
  if (ngx_http_file_cache_new(r) == NGX_OK && r->upstream->create_key(r) == NGX_OK) {
    ngx_http_file_cache_create_key(r);
    r->cache->file_cache = cache;
    r->cache->body_start = settings.buffer_size;
    r->cache->min_uses = settings.cache_min_uses;
    found = is_answer(open_entry(r), *r->cache, settings);
    close_entry(r);
  }
  r->cache = nullptr;
  return found;
}

}  // namespace tilegate::nginx
