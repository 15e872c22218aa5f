// The least that an nginx module on a shared file does: digest the API key, update one cache line
// under a lock that outlives its holder, and write the balance's headers. It keeps a thread, since
// an event loop must not wait for the disk. It has no route, price, bill or refusal.

#include <thread>

#include "flat_floor.hpp"
#include "nginx.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::nginx {
namespace {

ngx_http_output_header_filter_pt next_filter = nullptr;

void add_header(ngx_http_request_t* r, std::string_view name, ngx_str_t value) {
  auto* const field = new (allocated(ngx_list_push(&r->headers_out.headers))) ngx_table_elt_t();
  field->hash = 1;
  field->key = borrow(name);
  field->value = value;
}

void add_number(ngx_http_request_t* r, std::string_view name, Units number) {
  const fmt::format_int text(number);
  add_header(r, name, copy(r->pool, {text.data(), text.size()}));
}

ngx_int_t charge_and_tell(ngx_http_request_t* r) {
  static bench::FlatFloor<bench::Table::flat> limiter(1);
  static bench::RobustLock shared_lock;
  static Units used = 0;
  ApiKeyDigest digest = {};
  for_each_field(r->headers_in.headers, [&](const ngx_table_elt_t& field) {
    if (view(field.key) == "X-Api-Key") digest = digest_api_key(view(field.value));
  });
  shared_lock.lock();
  const bool fits = limiter.admit({reinterpret_cast<const char*>(digest.data()), digest.size()});
  shared_lock.unlock();
  if (!fits) return NGX_ERROR;
  ++used;
  add_header(r, "X-RateLimit-Limit", borrow("1000000000000"));
  add_number(r, "X-RateLimit-Remaining", bench::kBurst - used);
  add_number(r, "X-RateLimit-Cost", 1);
  add_header(r, "X-RateLimit-Policy", borrow("custom"));
  add_header(r, "X-Quota-Limit", borrow("100000000000000"));
  add_number(r, "X-Quota-Used", used);
  add_number(r, "X-Quota-Remaining", bench::kLimit - used);
  add_number(r, "X-Quota-Cost", 1);
  add_header(r, "X-Quota-Reset", borrow("2026-09-01T00:00:00Z"));
  add_header(r, "Cache-Control", borrow("private"));
  return next_filter(r);
}

ngx_int_t install(ngx_conf_t* /*cf*/) {
  next_filter = std::exchange(ngx_http_top_header_filter, charge_and_tell);
  return NGX_OK;
}

ngx_int_t start_worker(ngx_cycle_t* /*cycle*/) {
  std::thread([] { std::this_thread::sleep_for(std::chrono::hours(24)); }).detach();
  return NGX_OK;
}

ngx_http_module_t hooks = {nullptr, install, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr};
ngx_module_t floor_module = {NGX_MODULE_V1, &hooks,  nullptr,      NGX_HTTP_MODULE,
                             nullptr,       nullptr, start_worker, nullptr,
                             nullptr,       nullptr, nullptr,      NGX_MODULE_V1_PADDING};

}  // namespace
}  // namespace tilegate::nginx

extern "C" {
ngx_module_t* ngx_modules[] = {&tilegate::nginx::floor_module, nullptr};
char* ngx_module_names[] = {const_cast<char*>("ngx_http_floor_module"), nullptr};
}
