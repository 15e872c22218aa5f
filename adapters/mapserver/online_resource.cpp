#include "online_resource.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>

#include "cgi_request.hpp"
#include "http/key_places.hpp"
#include "tilegate/detail/percent_decoding.hpp"

namespace tilegate::mapserver {
namespace {

using OwnedText = std::unique_ptr<char, decltype(&std::free)>;

std::string url_text(std::string_view text) { return detail::percent_encode_but(text, "-_."); }

/// Such as `/k/KEY`; empty if the request did not come below the policy's prefix.
std::string key_prefix(const Policy& policy) {
  const detail::Segments& prefix = policy.compiled().key_prefix;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): MapServer itself reads a request in this way.
  const char* const uri = std::getenv("REQUEST_URI");
  if (prefix.empty() || uri == nullptr) return {};
  std::string_view target = uri;
  std::string path(detail::take_until(target, '?'));
  detail::Segments segments;
  detail::split_path(detail::percent_decode(path, detail::Plus::literal, path.data()).text,
                     segments);
  if (!http::is_below_prefix(segments, prefix)) return {};
  std::string text;
  for (std::size_t i = 0; i < prefix.size(); ++i) text += '/' + url_text(segments[i]);
  return text;
}

/// Such as `key=KEY&`; empty if the request has no such parameter.
std::string key_parameter(const cgiRequestObj& request, const Identity& identity) {
  const auto field = [&](const std::string& name) {
    const char* const value = name.empty() ? nullptr : parameter(request, name);
    return value != nullptr && *value != '\0' ? url_text(name) + '=' + url_text(value) + '&' : "";
  };
  std::string found = field(identity.parameter);
  for (const std::string& name : identity.more_parameters) {
    if (found.empty()) found = field(name);
  }
  return found;
}

std::string with_prefix(std::string url, const std::string& prefix) {
  const std::size_t host = url.find("//");
  const std::size_t path =
      std::min(url.find_first_of("/?", host == url.npos ? 0 : host + 2), url.size());
  return url.compare(path, prefix.size(), prefix) == 0 ? url : url.insert(path, prefix);
}

std::string with_parameter(std::string url, const std::string& field) {
  const std::string name = field.substr(0, field.find('=') + 1);
  // The mapfile may have substituted the key already.
  if (url.find('?' + name) != url.npos || url.find('&' + name) != url.npos) return url;
  if (url.find('?') == url.npos) url += '?';
  // First, since MapServer 8.0 escapes each `&` twice in the capabilities of WCS 2.0.
  return url.insert(url.find('?') + 1, field);
}

}  // namespace

void keep_key_in_urls(mapservObj& mapserv, const Policy& policy) {
  const std::string prefix = key_prefix(policy);
  const std::string field = key_parameter(*mapserv.request, policy.definition().identity);
  if (prefix.empty() && field.empty()) return;

  hashTableObj* const metadata = &mapserv.map->web.metadata;
  if (msLookupHashTable(metadata, "ows_onlineresource") == nullptr &&
      !is_api_request(*mapserv.request)) {
    const OwnedText built(msBuildOnlineResource(mapserv.map, mapserv.request), &std::free);
    if (!built) return msResetErrorList();  // MapServer reports that itself, where it matters.
    msInsertHashTable(metadata, "ows_onlineresource", built.get());
  }
  for (const std::string_view service : {"ows", "wms", "wfs", "wcs", "sos", "oga"}) {
    const std::string name = fmt::format("{}_onlineresource", service);
    const char* const url = msLookupHashTable(metadata, name.c_str());
    // An OGC API appends paths to its URL, so that can have no query.
    const bool takes_paths = service == "oga" || is_api_request(*mapserv.request);
    if (url == nullptr || (prefix.empty() && takes_paths)) continue;
    const std::string keyed =
        prefix.empty() ? with_parameter(url, field) : with_prefix(url, prefix);
    msInsertHashTable(metadata, name.c_str(), keyed.c_str());
  }
}

}  // namespace tilegate::mapserver
