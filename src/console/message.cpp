#include "console/message.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "admin/error.hpp"
#include "admin/text.hpp"
#include "http/status_phrase.hpp"

namespace tilegate::console {
namespace {

int http_status(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kFailedPrecondition:
      return 422;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kAborted:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 507;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return 503;
    default:
      return 500;
  }
}

std::size_t whole_parameter(const Request& request, std::string_view name, std::size_t usual,
                            std::size_t least, std::size_t most) {
  const std::string text = request.parameter(name);
  const auto number = text.empty() ? usual : admin::parse_number<std::size_t>(text);
  if (!number || *number < least || *number > most) {
    throw Problem(400, fmt::format("`{}` must be a whole number from {} to {}", name, least, most));
  }
  return *number;
}

}  // namespace

std::string Request::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : "";
}

std::string Request::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found != query.end() ? found->second : "";
}

bool Request::flag(std::string_view name) const {
  // A mistyped `dry_run` must not save.
  const std::string text = parameter(name);
  if (query.count(name) > 0 && text != "true" && text != "false") {
    throw Problem(400, fmt::format("`{}` must be true or false", name));
  }
  return text == "true";
}

Json Request::json_object() const {
  // An ordered object takes quadratic time to build, and deep nesting takes stack to walk.
  constexpr int kMostDepth = 16;
  constexpr int kMostKeys = 10'000;
  int keys = 0;
  const auto bound = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    if (event == Json::parse_event_t::key || event == Json::parse_event_t::object_start) ++keys;
    if (depth > kMostDepth || keys > kMostKeys) {
      throw Problem(413, fmt::format("a body may have {} keys and objects, nested {} deep",
                                     kMostKeys, kMostDepth));
    }
    return true;
  };
  Json json = Json::parse(body.empty() ? "{}" : body, bound, /*allow_exceptions=*/false);
  if (!json.is_object()) throw Problem(400, "the body must be a JSON object, in UTF-8");
  return json;
}

Reply json_reply(const Json& body, int status) {
  return {status, "application/json",
          body.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'};
}

Problem::Problem(int status, const std::string& detail, const Json& more)
    : std::runtime_error(detail) {
  Json body = {{"title", http::status_phrase(status)}, {"status", status}, {"detail", detail}};
  body.update(more);
  reply_ = json_reply(body, status);
  reply_.content_type = "application/problem+json";
  if (status == 401) reply_.headers.emplace_back("WWW-Authenticate", "Bearer");
}

Problem::Problem(const absl::Status& status)
    : Problem(http_status(status), std::string(status.message())) {}

Page::Page(const Request& request)
    : offset_(whole_parameter(request, "offset", 0, 0, 1'000'000'000)),
      limit_(whole_parameter(request, "limit", 50, 1, 1000)) {}

Json Page::json() const {
  return {{"items", items_},
          {"total", total_},
          {"next_offset", offset_ + limit_ < total_ ? Json(offset_ + limit_) : Json()}};
}

bool mentions(std::string_view text, std::string_view wanted) {
  const auto same = [](unsigned char a, unsigned char b) {
    return absl::ascii_tolower(a) == absl::ascii_tolower(b);
  };
  return wanted.empty() ||
         std::search(text.begin(), text.end(), wanted.begin(), wanted.end(), same) != text.end();
}

}  // namespace tilegate::console
