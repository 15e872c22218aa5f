#include "analysis/traffic/w3c_log.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <map>

#include "tilegate/cost/detail/names.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

LogColumn w3c_column(W3cWriter writer, std::string_view name) {
  static const std::map<std::string_view, LogColumn, detail::CaselessOrder> kColumns = {
      {"date", {LogField::utc_date}},
      {"time", {LogField::utc_time_of_day}},
      {"c-ip", {LogField::address}},
      {"cs-username", {LogField::user}},
      {"cs-method", {LogField::method}},
      {"cs-uri", {LogField::target}},
      {"cs-uri-stem", {LogField::path}},
      {"cs-uri-query", {LogField::query}},
      {"sc-status", {LogField::status}},
      {"cs-host", {LogField::header, "host"}},
      {"x-host-header", {LogField::header, "host"}},
      {"x-forwarded-for", {LogField::header, "x-forwarded-for"}},
      {"x-edge-result-type", {LogField::cache_status}}};
  if (const auto found = kColumns.find(name); found != kColumns.end()) return found->second;
  if (name == "time-taken" && writer != W3cWriter::unknown) {
    return {writer == W3cWriter::iis ? LogField::milliseconds : LogField::seconds};
  }
  // CloudFront's is the name of the distribution.
  if (name == "cs(Host)" && writer == W3cWriter::cloudfront) return {};
  if (!detail::starts_with(name, "cs(")) return {};
  return {LogField::header, std::string(name.substr(3, name.size() - 4))};
}

}  // namespace

void add_w3c_field(W3cWriter writer, std::string_view name, std::string_view value,
                   LogEntry& entry) {
  // CloudFront escapes each `%` once more, and IIS writes a header's spaces as `+`.
  std::string text(value);
  if (writer == W3cWriter::cloudfront) absl::StrReplaceAll({{",%20", ","}, {"%25", "%"}}, &text);
  if (detail::is_named(name, {"x-forwarded-for", "cs(x-forwarded-for)"})) {
    absl::StrReplaceAll({{"+", ""}}, &text);
  }
  entry.add(w3c_column(writer, name), text);
}

W3cLayout::W3cLayout(std::string_view names)
    : names_(absl::StrSplit(std::string(names), absl::ByAnyChar(" \t"), absl::SkipEmpty())) {
  for (const std::string& name : names_) {
    if (detail::is_named(name, {"sc-win32-status", "sc-substatus", "s-sitename"}))
      writer_ = W3cWriter::iis;
    if (detail::starts_with(name, "x-edge-")) writer_ = W3cWriter::cloudfront;
  }
}

void W3cLayout::read(std::string_view line, LogEntry& entry) const {
  const char separator = line.find('\t') != line.npos ? '\t' : ' ';
  for (const std::string& name : names_) {
    if (line.empty()) throw BadLine("it has fewer fields than the `#Fields` line above it");
    add_w3c_field(writer_, name, detail::take_until(line, separator), entry);
  }
}

}  // namespace tilegate::analysis
