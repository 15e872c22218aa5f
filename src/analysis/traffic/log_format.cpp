#include "analysis/traffic/log_format.hpp"

#include <absl/container/fixed_array.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <utility>

#include "admin/error.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

LogField directive_named(std::string_view name) {
  static const std::map<std::string_view, LogField> kFields = {
      {"%h", LogField::address},
      {"%a", LogField::address},
      {"%u", LogField::user},
      {"%{sec}t", LogField::unix_time},
      {"%r", LogField::request_line},
      {"%m", LogField::method},
      {"%U", LogField::path},
      {"%q", LogField::query},
      {"%s", LogField::status},
      {"%T", LogField::seconds},
      {"%{s}T", LogField::seconds},
      {"%{ms}T", LogField::milliseconds},
      {"%{us}T", LogField::microseconds},
      {"%D", LogField::microseconds},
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
    const auto is = [](const Part& part, LogField field) { return part.column.field == field; };
    if (std::find_first_of(parts_.begin(), parts_.end(), fields.begin(), fields.end(), is) ==
        parts_.end()) {
      refuse_log_format(std::string("needs ") + names +
                        "; give the format itself, in single quotes");
    }
  };
  require_one(
      {LogField::local_time, LogField::iso_time, LogField::unix_time, LogField::time_without_zone},
      "$time_local, $time_iso8601, $msec or %t");
  require_one({LogField::request_line, LogField::target, LogField::path},
              "$request, $request_uri, $uri or %r");
  require_one({LogField::status}, "$status or %>s");
}

void LogFormat::add(Part part) {
  if (parts_.size() > 1 && parts_.back().delimiter.empty()) {
    const std::pair fields(parts_.back().column.field, part.column.field);
    if (fields == std::pair(LogField::ignored, LogField::ignored)) return;
    if (fields == std::pair(LogField::path, LogField::query)) return;  // The path takes both.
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
  if (name != "is_args") add({LogColumn::of_variable(std::move(name))});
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
    add({{LogField::header, argument}});
  } else if (letter == 'v' || letter == 'V') {
    add({{LogField::header, "host"}});
  } else if (letter == 't' && argument.empty()) {
    parts_.back().delimiter += '[';
    add({{LogField::local_time}});
    parts_.back().delimiter = "]";
  } else {
    add({{directive_named((argument.empty() ? "%" : "%{" + argument + '}') + letter)}});
  }
}

bool LogFormat::read(std::string_view& line, LogEntry& entry) const {
  if (!detail::starts_with(line, parts_.front().delimiter)) return false;
  std::string_view rest = line.substr(parts_.front().delimiter.size());
  absl::FixedArray<std::string_view> values(parts_.size());
  for (std::size_t i = 1; i < parts_.size(); ++i) {
    if (!take_log_value(rest, parts_[i].delimiter, values[i])) return false;
  }
  for (std::size_t i = 1; i < parts_.size(); ++i) entry.add(parts_[i].column, log_text(values[i]));
  line = rest;
  return true;
}

std::map<std::string, LogColumn> LogFormat::json_keys() const {
  if (!detail::starts_with(parts_.front().delimiter, "{")) return {};
  std::map<std::string, LogColumn> keys;
  for (std::size_t i = 1; i < parts_.size(); ++i) {
    // What precedes a value ends like `"key": "` or `"key":`.
    const std::string& before = parts_[i - 1].delimiter;
    const std::size_t colon = before.find_last_not_of("\" ");
    const std::size_t close = before.rfind('"', colon);
    if (colon == before.npos || before[colon] != ':' || close == before.npos || close == 0)
      return {};
    const std::size_t open = before.rfind('"', close - 1);
    keys[before.substr(open + 1, close - open - 1)] = parts_[i].column;
  }
  return keys;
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

std::string log_text(std::string_view value) {
  std::string text;
  if (value == R"("")") return text;
  for (std::size_t at = value.find('\\'); at != value.npos; at = value.find('\\')) {
    text += value.substr(0, at);
    // One at a time, since C would take the `abc` of `\x22abc` for more digits.
    const std::string_view start = value.substr(at, 2);
    const std::string_view escape = value.substr(at, start == "\\x" ? 4 : start == "\\u" ? 6 : 2);
    std::string character;
    const bool is_known = absl::CUnescape(detail::to_absl(escape), &character);
    text += is_known ? character : escape.substr(escape == "\\/" ? 1 : 0);
    value.remove_prefix(at + escape.size());
  }
  return text += value;
}

}  // namespace tilegate::analysis
