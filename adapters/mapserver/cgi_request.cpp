#include "cgi_request.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <cpl_conv.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "protocols/parameters.hpp"

namespace tilegate::mapserver {

const char* parameter(const cgiRequestObj& request, std::string_view name) {
  for (int i = 0; i < request.NumParams; ++i) {
    if (detail::equals_ignoring_case(request.ParamNames[i], name)) return request.ParamValues[i];
  }
  return nullptr;
}

const char* cgi_mode_of(const cgiRequestObj& request) {
  const char* mode = parameter(request, "mode");
  if (mode == nullptr) mode = CPLGetConfigOption("MS_MODE", nullptr);
  return mode != nullptr && !detail::is_named(mode, {"ows", "wfs"}) ? mode : nullptr;
}

CgiRequest::CgiRequest(const char* const* variables, std::size_t max_body_size) {
  for (; *variables != nullptr; ++variables) {
    std::string_view value = *variables;
    const std::string_view name = detail::take_until(value, '=');
    variables_.push_back({name, value});
  }
  request_.method = variable("REQUEST_METHOD");
  request_.peer = Address::parse(variable("REMOTE_ADDR"));
  // No client can set these: its headers come with the prefix HTTP_.
  request_.consumer = variable("TILEGATE_CONSUMER");
  request_.tier = variable("TILEGATE_TIER");
  request_.session = variable("TILEGATE_SESSION");
  request_.domain = variable("TILEGATE_DOMAIN");
  read_headers();
  read_target();
  if (request_.method == "POST") read_body(max_body_size);
  if (fit_) count_parameters();
}

void CgiRequest::parse(mapservObj& mapserv) {
  char* const body = request_.method == "POST" ? body_.data() : nullptr;
  const auto length = static_cast<ms_uint32>(std::strlen(body_.c_str()));
  mapserv.request->NumParams = loadParams(mapserv.request, nullptr, body, length, nullptr);
  msCGIIsAPIRequest(&mapserv);
}

std::string_view CgiRequest::variable(std::string_view name) const {
  for (const http::Field& each : variables_) {
    if (each.name == name) return each.value;
  }
  return {};
}

void CgiRequest::read_headers() {
  header_names_.reserve(variables_.size());  // The views of them must stay valid.
  for (auto [name, value] : variables_) {
    if (detail::starts_with(name, "HTTP_") && !detail::starts_with(name, "HTTP_CONTENT_")) {
      name.remove_prefix(std::strlen("HTTP_"));
    } else if (name != "CONTENT_TYPE" && name != "CONTENT_LENGTH") {
      continue;
    }
    header_names_.push_back(absl::StrReplaceAll(detail::to_absl(name), {{"_", "-"}}));
    headers_.push_back({header_names_.back(), value});
  }
  request_.headers = headers_;
}

void CgiRequest::read_target() {
  // The path is the client's, from before any rewriting. The query is the one MapServer reads.
  std::string_view uri = variable("REQUEST_URI");
  target_ = detail::take_until(uri, '?');
  if (target_.empty()) {
    target_ =
        absl::StrReplaceAll(fmt::format("{}{}", variable("SCRIPT_NAME"), variable("PATH_INFO")),
                            {{"%", "%25"}, {"?", "%3F"}, {"#", "%23"}});
  }
  target_.append("?").append(variable("QUERY_STRING"));
  request_.target = target_;
}

void CgiRequest::read_body(std::size_t max_size) {
  std::size_t wanted = 0;
  if (!absl::SimpleAtoi(detail::to_absl(variable("CONTENT_LENGTH")), &wanted)) {
    wanted = max_size + 1;  // Up to its end, or far enough to know that it is too long.
  } else if (wanted > max_size) {
    fit_ = false;
    return;
  }
  std::array<char, 16'384> chunk = {};
  while (body_.size() < wanted) {
    const int count =
        msIO_fread(chunk.data(), 1, std::min(chunk.size(), wanted - body_.size()), stdin);
    if (count <= 0) break;
    body_.append(chunk.data(), static_cast<std::size_t>(count));
  }
  request_.body = body_;
  fit_ = body_.size() <= max_size && (body_.size() == wanted || wanted > max_size);
}

void CgiRequest::count_parameters() {
  const auto pieces = [](std::string_view text, char separator) {
    return text.empty() ? 0 : std::count(text.begin(), text.end(), separator) + 1;
  };
  const bool is_form =
      detail::starts_with(variable("CONTENT_TYPE"), "application/x-www-form-urlencoded");
  const auto count = pieces(variable("QUERY_STRING"), '&') + pieces(variable("HTTP_COOKIE"), ';') +
                     (is_form ? pieces(body_, '&') : 0);
  fit_ = static_cast<std::size_t>(count) <= protocols::Parameters::kMaxCount;
  if (fit_) return;
  // The filter refuses too many parameters by their number alone.
  excess_.resize(protocols::Parameters::kMaxCount + 1);
  request_.parameters = excess_;
}

}  // namespace tilegate::mapserver
