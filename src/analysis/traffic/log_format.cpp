#include "analysis/traffic/log_format.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "admin/error.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

LogField log_field_named(std::string_view name) {
  static const std::map<std::string_view, LogField> kFields = {
      {"$remote_addr", LogField::address},
      {"%h", LogField::address},
      {"%a", LogField::address},
      {"$remote_user", LogField::user},
      {"$tilegate_consumer", LogField::user},
      {"%u", LogField::user},
      {"$time_local", LogField::local_time},
      {"$time_iso8601", LogField::iso_time},
      {"$msec", LogField::unix_time},
      {"%{sec}t", LogField::unix_time},
      {"$request", LogField::request_line},
      {"%r", LogField::request_line},
      {"$request_method", LogField::method},
      {"%m", LogField::method},
      {"$request_uri", LogField::target},
      {"$status", LogField::status},
      {"%s", LogField::status},
      {"$upstream_cache_status", LogField::cache_status},
      {"$tilegate_wait", LogField::waited_milliseconds},
      {"$request_time", LogField::seconds},
      {"%T", LogField::seconds},
      {"%{s}T", LogField::seconds},
      {"%{ms}T", LogField::milliseconds},
      {"%{us}T", LogField::microseconds},
      {"%D", LogField::microseconds},
      {"$upstream_response_time", LogField::upstream_seconds},
  };
  const auto found = kFields.find(name);
  return found != kFields.end() ? found->second : LogField::ignored;
}

[[noreturn]] void refuse_log_format(const std::string& cause) {
  throw admin::invalid_option("log-format " + cause);
}

/// `name` of `{name}`, if `text` begins so.
std::string_view take_braced(std::string_view& text) {
  if (!detail::starts_with(text, "{")) return {};
  if (text.find('}') == text.npos) refuse_log_format("has a { without its }");
  return detail::take_until(text, '}').substr(1);
}

}  // namespace

LogFormat::LogFormat(std::string_view text) {
  const bool is_nginx = text.find('$') != text.npos;
  text = detail::trim(text);
  while (!text.empty()) {
    const char next = text.front();
    text.remove_prefix(1);
    if (next == '$') {
      add_variable(text);
    } else if (next == '%' && !is_nginx) {
      add_directive(text);
    } else if (next == '\\' && !text.empty()) {
      parts_.back().delimiter += text.front() == 't' ? '\t' : text.front();
      text.remove_prefix(1);
    } else {
      parts_.back().delimiter += next;
    }
  }
  const auto require_one = [&](std::initializer_list<LogField> fields, const char* names) {
    const auto is = [](const Part& part, LogField field) { return part.field == field; };
    if (std::find_first_of(parts_.begin(), parts_.end(), fields.begin(), fields.end(), is) ==
        parts_.end()) {
      refuse_log_format(std::string("needs ") + names +
                        "; give the format itself, in single quotes");
    }
  };
  require_one({LogField::local_time, LogField::iso_time, LogField::unix_time},
              "$time_local, $time_iso8601, $msec or %t");
  require_one({LogField::request_line, LogField::target}, "$request, $request_uri or %r");
  require_one({LogField::status}, "$status or %>s");
}

void LogFormat::add(Part part) {
  if (parts_.size() > 1 && parts_.back().delimiter.empty()) {
    if (part.field == LogField::ignored && parts_.back().field == LogField::ignored) return;
    refuse_log_format("has two fields with nothing between them");
  }
  parts_.push_back(std::move(part));
}

void LogFormat::add_variable(std::string_view& text) {
  std::string name(take_braced(text));
  if (name.empty()) {
    while (!text.empty() &&
           (absl::ascii_isalnum(static_cast<unsigned char>(text[0])) || text[0] == '_')) {
      name += text.front();
      text.remove_prefix(1);
    }
  }
  if (name == "host") return add({LogField::header, name});
  if (!detail::starts_with(name, "http_")) return add({log_field_named('$' + name)});
  std::replace(name.begin(), name.end(), '_', '-');
  add({LogField::header, name.substr(name.find('-') + 1)});
}

void LogFormat::add_directive(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of("<>!,0123456789"), text.size()));
  const std::string argument(take_braced(text));
  if (text.empty()) refuse_log_format("ends within a % directive");
  const char letter = text.front();
  text.remove_prefix(1);
  if (letter == '%') {
    parts_.back().delimiter += letter;
  } else if (letter == 'i') {
    add({LogField::header, argument});
  } else if (letter == 'v' || letter == 'V') {
    add({LogField::header, "host"});
  } else if (letter == 't' && argument.empty()) {
    parts_.back().delimiter += '[';
    add({LogField::local_time, {}, "]"});
  } else {
    add({log_field_named((argument.empty() ? "%" : "%{" + argument + '}') + letter)});
  }
}

bool LogFormat::split(std::string_view& line, std::vector<std::string_view>& values) const {
  if (!detail::starts_with(line, parts_.front().delimiter)) return false;
  line.remove_prefix(parts_.front().delimiter.size());
  values.assign(parts_.size(), {});
  for (std::size_t i = 1; i < parts_.size(); ++i) {
    if (!take_log_value(line, parts_[i].delimiter, values[i])) return false;
  }
  return true;
}

bool take_log_value(std::string_view& text, std::string_view delimiter, std::string_view& value) {
  const std::string_view sought = delimiter.empty() ? " " : delimiter;
  const auto is_within_value = [&](std::size_t at) {
    if (at == 0) return false;
    // nginx joins what several upstreams did with `, ` and ` : `, and quotes it only if told to.
    if (sought.front() == ' ') {
      return text[at - 1] == ',' || text.substr(at, 3) == " : " ||
             (at > 1 && text.substr(at - 2, 2) == " :");
    }
    const std::size_t backslashes = at - (text.find_last_not_of('\\', at - 1) + 1);
    return backslashes % 2 == 1;
  };
  std::size_t end = text.find(sought);
  while (end != text.npos && is_within_value(end)) end = text.find(sought, end + 1);
  if (end == text.npos && !delimiter.empty()) return false;
  value = text.substr(0, end);
  text.remove_prefix(std::min(value.size() + sought.size(), text.size()));
  return true;
}

}  // namespace tilegate::analysis
