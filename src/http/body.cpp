#include "http/body.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>

#include "http/message.hpp"

namespace tilegate::http {
namespace {

/// After any byte order mark, white space, and the zero bytes of UTF-16.
bool begins_as_xml(std::string_view body) {
  using namespace std::string_view_literals;
  const std::size_t first = body.find_first_not_of("\xEF\xBB\xBF\xFE\xFF \t\r\n\0"sv);
  return first != body.npos && body[first] == '<';
}

/// Whether the headers promise more than the host has passed.
bool is_withheld(const Request& request) {
  if (request.parameters) return false;  // Such a host keeps a form to itself.
  return request.body.size() < declared_body_size(request) ||
         (request.body.empty() && !header(request, "transfer-encoding").empty());
}

}  // namespace

std::size_t declared_body_size(const Request& request) {
  const std::string_view length = header(request, "content-length");
  std::size_t size = 0;
  return length.empty() || absl::SimpleAtoi(detail::to_absl(length), &size) ? size : SIZE_MAX;
}

std::string_view read_body(const Request& request, std::size_t max_size, OtherBodies others,
                           Parameters& parameters, Reading& reading) {
  const std::string_view body = request.body;
  if (std::max(body.size(), declared_body_size(request)) > max_size) {
    reading.refuse({}, fmt::format("The body is longer than {} bytes.", max_size), 413);
    return {};
  }
  if (is_withheld(request)) {
    reading.refuse({}, "The body is missing, or shorter than its Content-Length.");
    return {};
  }
  if (detail::trim(body).empty()) return {};

  // Where it is not refused it is read as it stands, as a server that ignores the header would.
  const std::string_view encoding = header(request, "content-encoding");
  if (others == OtherBodies::refuse && !encoding.empty() &&
      !detail::equals_ignoring_case(encoding, "identity")) {
    reading.refuse({}, "A compressed body cannot be priced; send it without Content-Encoding.");
    return {};
  }

  const std::string_view type = header(request, "content-type");
  const bool says_form =
      absl::StartsWithIgnoreCase(detail::to_absl(type), "application/x-www-form-urlencoded");
  if (begins_as_xml(body)) {
    // `curl -d` labels XML as a form. A server that believes the label finds fields after any `&`.
    if (says_form && !request.parameters) {
      parameters.parse(body.substr(std::min(body.find('&'), body.size())), 413);
    }
    return body;
  }
  if (says_form || type.empty()) {
    if (!request.parameters) parameters.parse(detail::trim(body), 413);
  } else if (others == OtherBodies::refuse) {
    reading.refuse({},
                   "The body must be XML, or a form sent as application/x-www-form-urlencoded.");
  }
  return {};
}

}  // namespace tilegate::http
