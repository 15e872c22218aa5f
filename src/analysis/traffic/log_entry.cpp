#include "analysis/traffic/log_entry.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "admin/text.hpp"
#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

/// Of several upstreams, the last is the one that answered.
std::optional<double> logged_seconds(std::string_view value, double per_second) {
  const auto number = admin::parse_number<double>(value.substr(value.rfind(' ') + 1));
  constexpr double kLongest = 86'400;
  if (number && *number >= 0 && *number / per_second < kLongest) return *number / per_second;
  return std::nullopt;
}

double ticks_per_second(LogField duration) {
  switch (duration) {
    case LogField::milliseconds:
    case LogField::upstream_milliseconds:
      return 1e3;
    case LogField::microseconds:
      return 1e6;
    case LogField::nanoseconds:
    case LogField::upstream_nanoseconds:
      return 1e9;
    default:
      return 1;
  }
}

std::string_view without_port(std::string_view endpoint) {
  endpoint = endpoint.substr(0, endpoint.rfind(':'));
  return detail::starts_with(endpoint, "[") ? endpoint.substr(1, endpoint.size() - 2) : endpoint;
}

}  // namespace

bool is_cache_hit(std::string_view status) {
  return detail::is_named(status, {"HIT", "STALE", "UPDATING", "REVALIDATED", "RefreshHit"});
}

LogColumn LogColumn::of_variable(std::string name) {
  static const std::map<std::string_view, LogField> kFields = {
      {"remote_addr", LogField::address},
      {"remote_addr_and_port", LogField::address_and_port},
      {"remote_user", LogField::user},
      {"tilegate_consumer", LogField::user},
      {"time_local", LogField::local_time},
      {"time_without_zone", LogField::time_without_zone},
      {"time_iso8601", LogField::iso_time},
      {"msec", LogField::unix_time},
      {"request", LogField::request_line},
      {"request_method", LogField::method},
      {"request_uri", LogField::target},
      {"uri", LogField::path},
      {"document_uri", LogField::path},
      {"args", LogField::query},
      {"query_string", LogField::query},
      {"status", LogField::status},
      {"upstream_cache_status", LogField::cache_status},
      {"tilegate_wait_ms", LogField::waited_milliseconds},
      {"request_time", LogField::seconds},
      {"request_time_ms", LogField::milliseconds},
      {"upstream_response_time", LogField::upstream_seconds},
      {"upstream_response_time_ms", LogField::upstream_milliseconds},
  };
  if (name == "host") return {LogField::header, name};
  if (detail::starts_with(name, "http_")) {
    std::replace(name.begin(), name.end(), '_', '-');
    return {LogField::header, name.substr(name.find('-') + 1)};
  }
  const auto found = kFields.find(name);
  return {found != kFields.end() ? found->second : LogField::ignored};
}

void LogEntry::clear() {
  request_ = {};
  request_.logged = LoggedResponse{200};
  for (std::string* text : {&path_, &query_, &date_}) text->clear();
  time_field_ = duration_field_ = LogField::ignored;
  has_address_ = false;
}

void LogEntry::add(const LogColumn& column, std::string_view value) {
  const LogField field = column.field;
  if (field == LogField::request_line) return add_request_line(value);
  if (field == LogField::ignored || value.empty() || value == "-") return;
  LoggedResponse& response = *request_.logged;
  if (field >= LogField::seconds) {
    const std::optional<double> seconds = logged_seconds(value, ticks_per_second(field));
    if (!seconds || field < duration_field_) return;
    duration_field_ = field;
    response.seconds = seconds;
  } else if (field >= LogField::utc_time_of_day) {
    if (field < time_field_) return;
    time_field_ = field;
    time_text_ = value;
  } else if (field == LogField::address || field == LogField::address_and_port) {
    add_address(field == LogField::address ? value : without_port(value));
  } else if (field == LogField::status) {
    // HAProxy's -1 is a client that left before the answer.
    response.status = value == "-1" ? 0 : admin::parse_number<int>(value).value_or(-1);
    if (response.status < 0 || response.status > 999) throw BadLine("the status is no number");
  } else if (field == LogField::header) {
    request_.headers.emplace_back(column.header, value);
  } else if (field == LogField::cache_status) {
    response.cache_hit = is_cache_hit(value);
  } else if (field == LogField::waited_milliseconds) {
    response.waited_seconds = logged_seconds(value, 1e3);
  } else if (field != LogField::user || request_.consumer.empty()) {
    text_of(field) = value;
  }
}

std::string& LogEntry::text_of(LogField field) {
  if (field == LogField::user) return request_.consumer;
  if (field == LogField::method) return request_.method;
  if (field == LogField::target) return request_.target;
  if (field == LogField::path) return path_;
  return field == LogField::query ? query_ : date_;
}

void LogEntry::add_request_line(std::string_view value) {
  const std::string_view method = detail::take_until(value, ' ');
  const std::string_view target = detail::trim(value.substr(0, value.rfind(" HTTP/")));
  const auto is_of_method = [](unsigned char c) { return absl::ascii_isupper(c) || c == '-'; };
  if (method.empty() || target.empty() || method == "-" ||
      !std::all_of(method.begin(), method.end(), is_of_method)) {
    throw BadLine("what the client sent is no HTTP request");
  }
  request_.method = method;
  request_.target = target;
}

void LogEntry::add_address(std::string_view value) {
  has_address_ = true;
  request_.peer = Address::parse(value);
  if (!request_.peer && value.find(':') != value.npos)
    request_.peer = Address::parse(without_port(value));
  if (request_.peer || value == "unix:") return;
  const auto is_of_name = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-';
  };
  if (!std::all_of(value.begin(), value.end(), is_of_name) ||
      value.find_first_not_of("0123456789.") == value.npos) {
    throw BadLine("the client is neither an address nor a host's name; see --log-format");
  }
  request_.session = value;  // Apache's `HostnameLookups`.
}

std::optional<Micros> LogEntry::parse_time() const {
  std::string_view text = time_text_;
  if (time_field_ == LogField::unix_time) {
    const std::optional<Micros> whole = admin::parse_time(detail::take_until(text, '.'), "%s");
    const auto fraction = admin::parse_number<double>("0." + std::string(text) + '0');
    if (!whole || !fraction || *fraction >= 1) return std::nullopt;
    return *whole + std::llround(*fraction * kSecond);
  }
  if (time_field_ == LogField::time_without_zone) {
    return admin::parse_time(text, "%d/%b/%Y:%H:%M:%E*S", zone_);
  }
  const std::optional<Micros> common = admin::parse_time(text, "%d/%b/%Y:%H:%M:%E*S %z");
  return common ? common : admin::parse_time(text);
}

RecordedRequest LogEntry::take() {
  if (request_.target.empty()) {
    request_.target = query_.empty() || path_.empty() || path_.find('?') != path_.npos
                          ? path_
                          : path_ + (query_.front() == '?' ? "" : "?") + query_;
  }
  if (request_.target.empty()) {
    throw BadLine("no field is known to be the request's URL; name it with --log-format");
  }
  if (time_field_ == LogField::ignored) {
    throw BadLine("no field is known to be the time; name it with --log-format");
  }
  if (time_field_ == LogField::utc_time_of_day) time_text_ = date_ + 'T' + time_text_ + 'Z';
  if (time_text_ != last_time_text_) {
    last_time_text_ = time_text_;
    last_time_ = parse_time();
  }
  if (!last_time_) {
    throw BadLine("the time is not one from 1970 to 2100 with its zone; see --log-format");
  }
  request_.at = *last_time_;

  for (const auto& [name, value] : request_.headers) {
    // Envoy logs its client only by adding it to this header.
    if (has_address_ || !detail::equals_ignoring_case(name, "x-forwarded-for")) continue;
    request_.peer =
        Address::parse(detail::trim(std::string_view(value).substr(value.rfind(',') + 1)));
  }
  LoggedResponse& response = *request_.logged;
  if (response.seconds && response.waited_seconds && duration_field_ < LogField::upstream_seconds) {
    response.seconds = std::max(*response.seconds - *response.waited_seconds, 0.0);
  }
  // Servers log the name that a client claims. One that was turned away may be a mistyped password.
  if (response.status == 401) request_.consumer.clear();
  return std::move(request_);
}

}  // namespace tilegate::analysis
