#include "http/key_places.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/http/headers.hpp"

namespace tilegate::http {

[[gnu::flatten]] void Admission::for_each_header(
    absl::FunctionRef<void(std::string_view, std::string_view)> add) const {
  if (answered() && core_.allowed()) {
    detail::add_cors_headers(core_.internals().domain, origin_, true, add);
  } else {
    http::for_each_header(core_, add, origin_);
  }
  for (const auto& [name, value] : answer_.headers) add(name, value);
}

std::string_view Admission::without_key_prefix(std::string_view target) const {
  return without_segments(target, prefix_segments_);
}

}  // namespace tilegate::http
