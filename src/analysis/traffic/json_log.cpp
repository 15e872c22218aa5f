#include "analysis/traffic/json_log.hpp"

#include <absl/functional/function_ref.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/traffic/w3c_log.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {
namespace {

using LogObject = nlohmann::json;
using LogKeys = std::map<std::string, LogColumn>;

/// Programs that keep every number as a real one export a status as `200.0`.
std::string number_text(const LogObject& number) {
  return std::string(absl::StripSuffix(number.dump(), ".0"));
}

/// Calls `use(parent, key, text)` for each single value, down to the depth of Caddy's headers.
void for_each_value(
    const LogObject& object, const std::string& parent, int depth,
    absl::FunctionRef<void(const std::string&, const std::string&, const std::string&)> use) {
  for (const auto& member : object.items()) {
    const LogObject& value = member.value();
    if (value.is_object()) {
      if (depth < 2) for_each_value(value, member.key(), depth + 1, use);
      continue;
    }
    for (const LogObject& item : value) {  // A single value iterates as a list of itself.
      if (item.is_string()) use(parent, member.key(), item.get_ref<const std::string&>());
      if (item.is_number()) use(parent, member.key(), number_text(item));
    }
  }
}

LogColumn column_in(const LogKeys& keys, const std::string& key) {
  const auto found = keys.find(key);
  return found != keys.end() ? found->second : LogColumn{};
}

LogColumn caddy_column(const std::string& parent, const std::string& key, const std::string& text) {
  static const LogKeys kKeys = {
      {"remote_ip", {LogField::address}}, {"remote_addr", {LogField::address_and_port}},
      {"method", {LogField::method}},     {"host", {LogField::header, "host"}},
      {"uri", {LogField::target}},        {"user_id", {LogField::user}},
      {"duration", {LogField::seconds}},  {"status", {LogField::status}}};
  if (parent == "headers") return {LogField::header, key};
  if (key == "ts") return {text.find(':') == text.npos ? LogField::unix_time : LogField::iso_time};
  return parent.empty() || parent == "request" ? column_in(kKeys, key) : LogColumn{};
}

LogColumn traefik_column(const std::string& key) {
  static const LogKeys kKeys = {{"ClientHost", {LogField::address}},
                                {"ClientUsername", {LogField::user}},
                                {"RequestMethod", {LogField::method}},
                                {"RequestHost", {LogField::header, "host"}},
                                {"RequestPath", {LogField::target}},
                                {"DownstreamStatus", {LogField::status}},
                                {"StartUTC", {LogField::iso_time}},
                                {"StartLocal", {LogField::iso_time}},
                                {"time", {LogField::local_time}},
                                {"Duration", {LogField::nanoseconds}},
                                {"OriginDuration", {LogField::upstream_nanoseconds}}};
  if (detail::starts_with(key, "request_"))
    return {LogField::header, key.substr(key.find('_') + 1)};
  return column_in(kKeys, key);
}

/// The keys of Istio and of Envoy Gateway. Envoy itself has no default in JSON.
LogColumn envoy_column(std::string key) {
  static const LogKeys kKeys = {
      {"start_time", {LogField::iso_time}},
      {"downstream_remote_address", {LogField::address_and_port}},
      {"x_forwarded_for", {LogField::header, "x-forwarded-for"}},
      {"user_agent", {LogField::header, "user-agent"}},
      {"method", {LogField::method}},
      {"authority", {LogField::header, "host"}},
      {":authority", {LogField::header, "host"}},
      {"path", {LogField::target}},
      {"x_envoy_origin_path", {LogField::target}},
      {"response_code", {LogField::status}},
      {"duration", {LogField::milliseconds}},
      {"upstream_service_time", {LogField::upstream_milliseconds}},
      {"x_envoy_upstream_service_time", {LogField::upstream_milliseconds}}};
  std::replace(key.begin(), key.end(), '-', '_');
  return column_in(kKeys, key);
}

/// nginx and Apache have no default in JSON, but people name the keys after nginx's variables.
LogColumn nginx_column(const std::string& key) {
  static const LogKeys kKeys = {{"time", {LogField::local_time}},
                                {"timestamp", {LogField::local_time}},
                                {"@timestamp", {LogField::local_time}},
                                {"method", {LogField::method}}};
  return kKeys.count(key) > 0 ? kKeys.at(key) : LogColumn::of_variable(key);
}

}  // namespace

bool is_json_log(std::string_view line) {
  const LogObject object = LogObject::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object() || object.contains("target")) return false;
  const auto keys = {"request",     "request_uri",   "uri",         "status",
                     "RequestPath", "response_code", "cs-uri-stem", "ts"};
  return std::any_of(keys.begin(), keys.end(),
                     [&](const char* key) { return object.contains(key); });
}

bool read_json_log(std::string_view line, const LogKeys& keys, LogEntry& entry) {
  const LogObject object = LogObject::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) return false;
  const bool is_caddys = object.contains("request") && object["request"].contains("uri");
  const bool is_traefiks = object.contains("RequestPath");
  const bool is_envoys = object.contains("response_code") && object.contains("start_time");
  const bool is_cloudfronts = object.contains("cs-uri-stem");
  for_each_value(object, "", 0, [&](const auto& parent, const auto& key, const auto& text) {
    if (!keys.empty()) return entry.add(column_in(keys, key), text);
    if (is_caddys) return entry.add(caddy_column(parent, key, text), text);
    if (is_traefiks) return entry.add(traefik_column(key), text);
    if (is_envoys) return entry.add(envoy_column(key), text);
    if (is_cloudfronts) return add_w3c_field(W3cWriter::cloudfront, key, text, entry);
    entry.add(nginx_column(key), text);
  });
  return true;
}

}  // namespace tilegate::analysis
