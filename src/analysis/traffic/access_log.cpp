#include "analysis/traffic/access_log.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "admin/text.hpp"
#include "analysis/traffic/json_log.hpp"
#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

constexpr std::string_view kCommonFormat =
    R"($remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent)";
constexpr std::string_view kEnvoyFormat =
    R"([$time_iso8601] "$request" $status $flags $received $sent $request_time_ms )"
    R"($upstream_response_time_ms "$http_x_forwarded_for" "$agent" "$id" "$host")";
constexpr std::string_view kIstioFormat =
    R"([$time_iso8601] "$request" $status $details "$failure" $received $sent $request_time_ms )"
    R"($upstream_response_time_ms "$http_x_forwarded_for" "$agent" "$id" "$host" "$upstream" )"
    R"($cluster $upstream_local $local $remote_addr_and_port)";
constexpr std::string_view kHaproxyFormat =
    R"($remote_addr_and_port [$time_without_zone] $frontend $backend )"
    R"($receiving/$queued/$connecting/$upstream_response_time_ms/$total $status $rest"$request")";
constexpr std::string_view kShortFormat = "$remote_addr [$time_local] $uri $status";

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

/// Takes the referrer and the user agent, and returns how many of them there are.
int take_clients_words(std::string_view& rest, LogEntry& entry) {
  int count = 0;
  for (const char* const name : {"referer", "user-agent"}) {
    if (!detail::starts_with(rest, "\"")) break;
    entry.add({LogField::header, name}, log_text(take_addition(rest).value));
    ++count;
  }
  return count;
}

bool has_three_decimals(std::string_view value) {
  return value.size() > 4 && value[value.size() - 4] == '.' &&
         admin::parse_number<double>(value.substr(value.rfind(' ') + 1));
}

/// Without the `Jun  1 12:00:00 host haproxy[7]: ` that syslog puts first.
std::string_view without_syslog_prefix(std::string_view line) {
  const std::size_t end = line.find("]: ");
  return end < line.find('"') ? line.substr(end + 3) : line;
}

}  // namespace

AccessLogParser::AccessLogParser(std::string_view format, absl::TimeZone zone) : entry_(zone) {
  if (!format.empty()) json_keys_ = format_.emplace(format).json_keys();
}

std::optional<RecordedRequest> AccessLogParser::parse(std::string_view line) {
  entry_.clear();
  if (format_) {
    const bool is_json = !json_keys_.empty() && read_json_log(line, json_keys_, entry_);
    if (!is_json && !format_->read(line, entry_)) throw BadLine("it does not fit --log-format");
  } else if (detail::starts_with(line, "#")) {
    if (detail::take_until(line, ':') == "#Fields") w3c_.emplace(line);
    return std::nullopt;
  } else {
    read_known_layout(line);
  }
  return entry_.take();
}

void AccessLogParser::read_known_layout(std::string_view line) {
  static const std::array kOthers = {LogFormat(kIstioFormat), LogFormat(kEnvoyFormat),
                                     LogFormat(kHaproxyFormat), LogFormat(kShortFormat)};
  if (w3c_) return w3c_->read(line, entry_);
  if (detail::starts_with(line, "{") && read_json_log(line, {}, entry_)) return;
  if (read_caddy_console(line) || (!detail::starts_with(line, "[") && read_combined(line))) return;
  line = without_syslog_prefix(line);
  for (const LogFormat& format : kOthers) {
    if (format.read(line, entry_)) return;
  }
  if (detail::starts_with(line, "{")) {
    throw BadLine("it is not valid JSON in UTF-8; write one object a line, or give --log-format");
  }
  throw BadLine("it is in none of the known layouts; describe it with --log-format");
}

bool AccessLogParser::read_combined(std::string_view line) {
  static const LogFormat kCommon(kCommonFormat);
  // Apache's `vhost_combined` begins with `host:port`.
  const std::string_view client = line.substr(0, line.find(" - "));
  const bool has_host = client.find(' ') != client.npos && client.find(',') == client.npos;
  const std::string_view host = has_host ? detail::take_until(line, ' ') : "";
  if (client.find('[') != client.npos && !detail::starts_with(client, "[")) return false;
  if (!kCommon.read(line, entry_)) return false;
  entry_.add({LogField::header, "host"}, host);
  read_additions(line);
  return true;
}

/// `2026/06/01 12:00:00.123	INFO	http.log.access	handled request	{...}`, in UTC.
bool AccessLogParser::read_caddy_console(std::string_view line) {
  const std::size_t object = line.find("\t{");
  if (object == line.npos || !read_json_log(line.substr(object), {}, entry_)) return false;
  const std::string_view time = detail::take_until(line, '\t');
  entry_.add({LogField::iso_time},
             absl::StrReplaceAll(detail::to_absl(time), {{"/", "-"}, {" ", "T"}}) + 'Z');
  return true;
}

void AccessLogParser::read_additions(std::string_view rest) {
  bool is_timed = false;
  std::string_view number;
  int numbers = 0;
  for (int place = take_clients_words(rest, entry_); !rest.empty(); ++place) {
    const auto [name, value, is_quoted] = take_addition(rest);
    LogColumn column = LogColumn::of_variable(std::string(name));
    std::string_view text = value;
    if (detail::is_named(name, {"urt", "upstream_time"})) column = {LogField::upstream_seconds};
    if (detail::is_named(name, {"rt"})) column = {LogField::seconds};
    if (is_cache_hit(value)) column = {LogField::cache_status};
    const bool is_number = has_three_decimals(value) || admin::parse_number<std::uint64_t>(value);
    if (name.empty() && !is_quoted && absl::EndsWith(detail::to_absl(value), "ms")) {
      column = {LogField::milliseconds};  // Traefik's.
      text.remove_suffix(2);
    } else if (name.empty() && place == 2 && is_quoted && !is_number) {
      column = {LogField::header, "x-forwarded-for"};  // As in nginx's stock `main`.
    } else if (name.empty() && is_number) {
      number = value;
      ++numbers;
    }
    is_timed = is_timed || column.field >= LogField::seconds;
    if (column.field >= LogField::seconds || column.field == LogField::header ||
        column.field == LogField::cache_status || column.field == LogField::waited_milliseconds) {
      entry_.add(column, text);
    }
  }
  // One number after the combined format is how both servers' manuals log the time.
  if (is_timed || numbers != 1) return;
  const bool is_decimal = has_three_decimals(number);
  entry_.add({is_decimal ? LogField::seconds : LogField::microseconds}, number);
  assumed_timing_ = is_decimal ? "the one added number, as nginx's seconds"
                               : "the one added number, as Apache's microseconds";
}

}  // namespace tilegate::analysis
