#include "http/key_places.hpp"

#include <algorithm>
#include <string>

#include "http/message.hpp"

namespace tilegate::http {
namespace {

HeaderKey key_in_header(const Request& request, std::string_view name) {
  const std::string_view value = name.empty() ? "" : header(request, name);
  if (value.empty() || !detail::equals_ignoring_case(name, "authorization")) return {value};
  std::string_view key = value;
  const std::string_view scheme = detail::take_until(key, ' ');
  const bool is_key = detail::equals_ignoring_case(scheme, "Bearer") ||
                      detail::equals_ignoring_case(scheme, "ApiKey");
  return is_key && !key.empty() ? HeaderKey{detail::trim(key), value} : HeaderKey{value};
}

}  // namespace

[[gnu::flatten]] HeaderKey key_in_headers(const Request& request, const Identity& identity) {
  HeaderKey found = key_in_header(request, identity.header);
  for (const std::string& name : identity.more_headers) {
    if (found.key.empty()) found = key_in_header(request, name);
  }
  return found;
}

std::string_view key_in_parameters(const protocols::Parameters& parameters,
                                   const Identity& identity) {
  const auto value_of = [&](const std::string& name) {
    const protocols::Parameter* const given = name.empty() ? nullptr : parameters.find(name);
    return given != nullptr ? detail::trim(given->value) : std::string_view();
  };
  std::string_view key = value_of(identity.parameter);
  for (const std::string& name : identity.more_parameters) {
    if (key.empty()) key = value_of(name);
  }
  return key;
}

bool is_below_prefix(const detail::Segments& path, const detail::Segments& prefix) {
  return path.size() >= prefix.size() && std::equal(prefix.begin(), prefix.end() - 1, path.begin());
}

std::string_view without_segments(std::string_view target, std::size_t count) {
  if (count == 0) return target;
  const std::string_view path = target.substr(0, target.find('?'));
  // `http://host/` has two slashes before that of the path.
  if (!detail::starts_with(path, "/")) count += 2;
  std::size_t slash = path.find('/');
  for (; count > 0 && slash != path.npos; --count) slash = path.find('/', slash + 1);
  return slash == path.npos ? std::string_view() : target.substr(slash);
}

}  // namespace tilegate::http
