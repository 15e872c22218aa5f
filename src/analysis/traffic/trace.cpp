#include "analysis/traffic/trace.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include "admin/text.hpp"

namespace tilegate::analysis {
namespace {

// Unlike the ordered kind, it looks a key up in logarithmic time.
using Record = nlohmann::json;

const Record& field_of(const Record& record, const char* name) {
  static const Record kNull;
  const auto found = record.find(name);
  return found == record.end() ? kNull : *found;
}

std::string text_of(const Record& value, std::string_view name) {
  if (value.is_null()) return {};
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_integer()) return value.dump();
  throw BadLine(fmt::format("{} must be a string, not {}", name, value.type_name()));
}

std::optional<Micros> time_of(const Record& value) {
  if (value.is_null()) return std::nullopt;
  if (value.is_number()) {
    const double micros = value.get<double>() * kSecond;
    if (micros >= 0 && micros < admin::kEndOfTime) return std::llround(micros);
    throw BadLine("`at` as a number must be Unix seconds from 1970 to 2100");
  }
  if (const std::optional<Micros> at = admin::parse_time(text_of(value, "`at`"))) return at;
  throw BadLine(fmt::format("`at` must be {}", admin::kTimeExpected));
}

void read_caller(const Record& record, RecordedRequest& request) {
  request.at = time_of(field_of(record, "at")).value_or(request.at);
  request.consumer = text_of(field_of(record, "consumer"), "`consumer`");
  request.tier = text_of(field_of(record, "tier"), "`tier`");
  request.session = text_of(field_of(record, "session"), "`session`");
  const std::string ip = text_of(field_of(record, "ip"), "`ip`");
  request.peer = Address::parse(ip);
  if (!ip.empty() && !request.peer) throw BadLine("`ip` must be a bare IPv4 or IPv6 address");
}

void read_headers(const Record& headers, RecordedRequest& request) {
  if (headers.is_null()) return;
  if (!headers.is_object()) throw BadLine("`headers` must be an object of names and values");
  for (const auto& header : headers.items()) {
    if (header.value().is_object()) throw BadLine("a header must be a string, or a list of them");
    // A single value iterates as a list of itself, and null as an empty one.
    for (const Record& value : header.value()) {
      request.headers.emplace_back(header.key(), text_of(value, "a header"));
    }
  }
}

}  // namespace

RecordedRequest parse_trace_line(std::string_view line, bool with_caller, Micros previous) {
  Record record;
  try {
    record = Record::parse(line);
  } catch (const Record::parse_error& error) {
    throw BadLine(
        fmt::format("not valid JSON in UTF-8 at byte {}; write one object a line", error.byte));
  } catch (const Record::out_of_range&) {
    throw BadLine("a number is out of range");
  }
  if (!record.is_object()) throw BadLine("not a JSON object; write one object a line");

  RecordedRequest request;
  request.at = previous;
  request.target = text_of(field_of(record, "target"), "`target`");
  if (request.target.empty())
    throw BadLine(
        "`target` is missing; give the path and query, or name the keys of a log with "
        "--log-format");
  const std::string method = text_of(field_of(record, "method"), "`method`");
  if (!method.empty()) request.method = absl::AsciiStrToUpper(method);
  request.body = text_of(field_of(record, "body"), "`body`");
  read_headers(field_of(record, "headers"), request);
  if (with_caller) read_caller(record, request);
  return request;
}

}  // namespace tilegate::analysis
