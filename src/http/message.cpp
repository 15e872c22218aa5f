#include "http/message.hpp"

#include <algorithm>
#include <cstddef>

#include "tilegate/detail/text.hpp"

namespace tilegate::http {
namespace {

/// Takes `192.0.2.1:80` and `[2001:db8::1]:80` too.
std::optional<Address> forwarded_address(std::string_view entry) {
  if (detail::starts_with(entry, "[")) {
    const std::size_t close = entry.find(']');
    return close == entry.npos ? std::nullopt : Address::parse(entry.substr(1, close - 1));
  }
  const std::size_t colon = entry.find(':');
  return Address::parse(colon == entry.rfind(':') ? entry.substr(0, colon) : entry);
}

bool is_within(Address address, const std::vector<Network>& networks) {
  return std::any_of(networks.begin(), networks.end(),
                     [address](const Network& network) { return network.contains(address); });
}

}  // namespace

std::string_view header(const Request& request, std::string_view name) {
  for (const Field& field : request.headers) {
    if (detail::equals_ignoring_case(field.name, name)) return detail::trim(field.value);
  }
  return {};
}

std::string_view last_header(const Request& request, std::string_view name) {
  std::string_view last;
  for (const Field& field : request.headers) {
    if (detail::equals_ignoring_case(field.name, name)) last = field.value;
  }
  return detail::trim(last);
}

std::string_view preflight_method(const Request& request) {
  if (request.method != "OPTIONS" || header(request, "origin").empty()) return {};
  return header(request, "access-control-request-method");
}

bool from_trusted_proxy(const Request& request, const std::vector<Network>& trusted_proxies) {
  return !trusted_proxies.empty() && request.peer && is_within(*request.peer, trusted_proxies);
}

std::optional<Address> client_address(const Request& request,
                                      const std::vector<Network>& trusted_proxies) {
  std::optional<Address> client = request.peer;
  if (!from_trusted_proxy(request, trusted_proxies)) return client;
  // Each proxy appends its peer, so the entries are read from the last.
  for (auto field = request.headers.rbegin(); field != request.headers.rend(); ++field) {
    if (!detail::equals_ignoring_case(field->name, "x-forwarded-for")) continue;
    for (std::string_view list = field->value; !list.empty();) {
      const std::size_t comma = list.rfind(',');
      const std::string_view entry = detail::trim(list.substr(comma == list.npos ? 0 : comma + 1));
      list = list.substr(0, comma == list.npos ? 0 : comma);
      if (entry.empty()) continue;
      const std::optional<Address> hop = forwarded_address(entry);
      if (hop) client = hop;
      if (!hop || !is_within(*hop, trusted_proxies)) return client;
    }
  }
  return client;
}

}  // namespace tilegate::http
