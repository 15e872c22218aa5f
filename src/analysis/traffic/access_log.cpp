#include "analysis/traffic/access_log.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <cmath>

#include "admin/text.hpp"
#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

constexpr std::string_view kCommonFormat =
    R"($remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent)";

/// Both servers write `\xHH`; Apache also `\"`, `\\`, `\t` and the like. `-` is no value.
std::string log_text(std::string_view value) {
  std::string text;
  if (value == "-" || value == R"("")") return text;
  for (std::size_t at = value.find('\\'); at != value.npos; at = value.find('\\')) {
    text += value.substr(0, at);
    // One at a time, since C would take the `abc` of `\x22abc` for more digits.
    const std::string_view escape = value.substr(at, value.substr(at, 2) == "\\x" ? 4 : 2);
    std::string character;
    text += absl::CUnescape(detail::to_absl(escape), &character) ? character : escape;
    value.remove_prefix(at + escape.size());
  }
  return text += value;
}

void read_logged_address(std::string_view value, RecordedRequest& request) {
  request.peer = Address::parse(value);
  if (request.peer || value == "unix:" || value == "-") return;
  const auto is_of_name = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-';
  };
  if (!std::all_of(value.begin(), value.end(), is_of_name) ||
      value.find_first_not_of("0123456789.") == value.npos) {
    throw BadLine("the client is neither an address nor a host's name; see --log-format");
  }
  request.session = value;  // Apache's `HostnameLookups`.
}

void read_request_line(std::string_view value, RecordedRequest& request) {
  const std::string_view method = detail::take_until(value, ' ');
  const std::string_view target = detail::trim(value.substr(0, value.rfind(" HTTP/")));
  const auto is_of_method = [](unsigned char c) { return absl::ascii_isupper(c) || c == '-'; };
  if (method.empty() || target.empty() ||
      !std::all_of(method.begin(), method.end(), is_of_method)) {
    throw BadLine("what the client sent is no HTTP request");
  }
  request.method = method;
  request.target = log_text(target);
}

/// Of several upstreams, the last is the one that answered.
std::optional<double> logged_seconds(std::string_view value, double per_second = 1) {
  const auto number = admin::parse_number<double>(value.substr(value.rfind(' ') + 1));
  constexpr double kLongest = 86'400;
  if (number && *number >= 0 && *number / per_second < kLongest) return *number / per_second;
  return std::nullopt;
}

double ticks_per_second(LogField duration) {
  if (duration == LogField::microseconds) return 1e6;
  return duration == LogField::milliseconds ? 1e3 : 1;
}

bool is_cache_hit(std::string_view status) {
  return detail::is_named(status, {"HIT", "STALE", "UPDATING", "REVALIDATED"});
}

/// One of the fields that follow the size: `value`, `"value"`, `name=value` or `name="value"`.
struct Addition {
  std::string_view name;
  std::string_view value;
  bool quoted = false;
};

Addition take_addition(std::string_view& rest) {
  Addition addition;
  const std::size_t mark = rest.find_first_of(" =\"");
  if (mark != rest.npos && rest[mark] == '=') addition.name = detail::take_until(rest, '=');
  addition.quoted = detail::starts_with(rest, "\"");
  if (addition.quoted) rest.remove_prefix(1);
  if (!take_log_value(rest, addition.quoted ? "\"" : "", addition.value)) rest = {};
  rest = detail::trim(rest);
  return addition;
}

/// Passes over the referrer and the user agent, and returns how many of them there are.
int skip_clients_words(std::string_view& rest) {
  int count = 0;
  for (; count < 2 && detail::starts_with(rest, "\""); ++count) take_addition(rest);
  return count;
}

bool has_three_decimals(std::string_view value) {
  return value.size() > 4 && value[value.size() - 4] == '.' && logged_seconds(value);
}

}  // namespace

AccessLogParser::AccessLogParser(std::string_view format)
    : is_combined_(format.empty()), format_(is_combined_ ? kCommonFormat : format) {
  for (const LogFormat::Part& part : format_.parts()) {
    if (part.field <= LogField::unix_time) time_field_ = std::max(time_field_, part.field);
    duration_field_ = std::max(duration_field_, part.field);
  }
}

RecordedRequest AccessLogParser::parse(std::string_view line) {
  if (!format_.split(line, values_)) {
    throw BadLine(is_combined_ ? "it is not in the combined log format; see --log-format"
                               : "it does not fit --log-format");
  }
  RecordedRequest request;
  request.logged.emplace();
  if (is_combined_) {
    // Apache's `vhost_combined` begins with `host:port`.
    std::string_view& client = values_[1];
    if (client.find(' ') != client.npos && client.find(',') == client.npos) {
      request.headers.emplace_back("host", detail::take_until(client, ' '));
    }
    read_additions(line, request);
  }
  for (std::size_t i = 1; i < values_.size(); ++i) {
    read_field(format_.parts()[i], values_[i], request);
  }
  if (request.target.empty()) throw BadLine("what the client sent is no HTTP request");
  LoggedResponse& response = *request.logged;
  if (response.seconds && response.waited_seconds && duration_field_ != LogField::upstream_seconds)
    response.seconds = std::max(*response.seconds - *response.waited_seconds, 0.0);
  // Servers log the name that a client claims. One that was turned away may be a mistyped password.
  if (request.logged->status == 401) request.consumer.clear();
  return request;
}

void AccessLogParser::read_field(const LogFormat::Part& part, std::string_view value,
                                 RecordedRequest& request) {
  LoggedResponse& response = *request.logged;
  if (part.field == time_field_) return read_time(part.field, value, request);
  if (part.field == duration_field_) {
    response.seconds = logged_seconds(value, ticks_per_second(part.field));
    return;
  }
  switch (part.field) {
    case LogField::address:
      return read_logged_address(value, request);
    case LogField::request_line:
      return read_request_line(value, request);
    case LogField::user:
      if (request.consumer.empty()) request.consumer = log_text(value);
      return;
    case LogField::method:
      request.method = value;
      return;
    case LogField::target:
      request.target = log_text(value);
      return;
    case LogField::status:
      response.status = admin::parse_number<int>(value).value_or(-1);
      if (response.status < 0 || response.status > 999) throw BadLine("the status is no number");
      return;
    case LogField::header:
      if (value != "-") request.headers.emplace_back(part.header, log_text(value));
      return;
    case LogField::cache_status:
      response.cache_hit = is_cache_hit(value);
      return;
    case LogField::waited_milliseconds:
      response.waited_seconds = logged_seconds(value, 1e3);
      return;
    default:
      return;
  }
}

void AccessLogParser::read_time(LogField field, std::string_view value, RecordedRequest& request) {
  if (value != last_time_text_) {
    last_time_text_ = value;
    if (field == LogField::unix_time) {
      const std::optional<Micros> whole = admin::parse_time(detail::take_until(value, '.'), "%s");
      const auto fraction = admin::parse_number<double>("0." + std::string(value) + '0');
      last_time_.reset();
      if (whole && fraction < 1.0 && fraction)
        last_time_ = *whole + std::llround(*fraction * kSecond);
    } else {
      last_time_ = field == LogField::iso_time ? admin::parse_time(value)
                                               : admin::parse_time(value, "%d/%b/%Y:%H:%M:%S %z");
      if (!last_time_ && is_combined_) last_time_ = admin::parse_time(value);
    }
  }
  if (!last_time_) throw BadLine("the time is not one from 1970 to 2100 with its zone");
  request.at = *last_time_;
}

void AccessLogParser::read_additions(std::string_view rest, RecordedRequest& request) {
  LoggedResponse& response = *request.logged;
  std::optional<std::string_view> upstream_time;
  std::optional<std::string_view> request_time;
  std::string_view first_decimal;
  std::string_view integer;
  int integers = 0;
  for (int place = skip_clients_words(rest); !rest.empty(); ++place) {
    const auto [name, value, is_quoted] = take_addition(rest);
    if (is_cache_hit(value)) response.cache_hit = true;
    if (detail::is_named(name, {"urt", "upstream_response_time", "upstream_time"}))
      upstream_time = value;
    if (detail::is_named(name, {"rt", "request_time"})) request_time = value;
    if (!name.empty() || value.empty() || value == "-") continue;

    if (has_three_decimals(value)) {
      if (first_decimal.empty()) first_decimal = value;
    } else if (admin::parse_number<std::uint64_t>(value)) {
      integer = value;
      ++integers;
    } else if (place == 2 && is_quoted) {
      request.headers.emplace_back("x-forwarded-for", value);  // As in nginx's stock `main`.
    }
  }
  if (upstream_time || request_time) {
    response.seconds = logged_seconds(upstream_time ? *upstream_time : *request_time);
  } else if (!first_decimal.empty()) {
    response.seconds = logged_seconds(first_decimal);
    assumed_timing_ = "the first added number with three decimals, as seconds";
  } else if (integers == 1) {
    response.seconds = logged_seconds(integer, 1e6);
    assumed_timing_ = "the added whole number, as microseconds";
  }
}

}  // namespace tilegate::analysis
