#include "cli/trace.hpp"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <iostream>
#include <stdexcept>

#include "cli/json.hpp"
#include "cli/progress.hpp"

namespace tilegate::cli {
namespace {

constexpr std::size_t kMaxLineSize = std::size_t{8} << 20;
constexpr std::uint64_t kMostBadLinesTold = 20;
constexpr Micros kEndOfTime = 4'133'980'800 * kSecond;  // 2101-01-01

/// No message repeats a line's text, which may hold an API key.
struct BadLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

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
    if (micros >= 0 && micros < kEndOfTime) return std::llround(micros);
    throw BadLine("`at` as a number must be Unix seconds from 1970 to 2100");
  }
  if (const std::optional<Micros> at = parse_time(text_of(value, "`at`"))) return at;
  throw BadLine(fmt::format("`at` must be {}", kTimeExpected));
}

void read_caller(const Record& record, RecordedRequest& request) {
  request.at = time_of(field_of(record, "at"));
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

RecordedRequest parse_line(std::string_view line, const TraceOptions& options) {
  if (line.find('\0') != line.npos) throw BadLine("this is not UTF-8 text; unpack or convert it");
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
  request.target = text_of(field_of(record, "target"), "`target`");
  if (request.target.empty()) throw BadLine("`target` is missing; give the path and query");
  const std::string method = text_of(field_of(record, "method"), "`method`");
  if (!method.empty()) request.method = absl::AsciiStrToUpper(method);
  request.body = text_of(field_of(record, "body"), "`body`");
  read_headers(field_of(record, "headers"), request);
  if (options.with_callers) read_caller(record, request);
  return request;
}

/// Lines of bounded length.
class Lines {
 public:
  explicit Lines(Input& input) : input_(input) {}

  bool more() {
    const bool ended = input_.stream().peek() == std::istream::traits_type::eof();
    input_.check();
    return !ended;
  }

  /// Valid until the next call.
  std::string_view next() {
    std::istream& stream = input_.stream();
    stream.getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
    input_.check();
    const auto size = static_cast<std::size_t>(stream.gcount());
    bytes_ += size;
    ++number_;
    if (stream.fail()) {
      throw Failure(fmt::format("{}:{}: the line is over {} MiB long; write one object a line",
                                input_.name(), number_, kMaxLineSize >> 20));
    }
    std::string_view line(buffer_.data(), stream.eof() ? size : size - 1);
    if (line.substr(0, kByteOrderMark.size()) == kByteOrderMark)
      line.remove_prefix(kByteOrderMark.size());
    return line;
  }

  std::uint64_t number() const { return number_; }
  std::uintmax_t bytes() const { return bytes_; }

 private:
  static constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

  Input& input_;
  std::vector<char> buffer_ = std::vector<char>(kMaxLineSize + 1);
  std::uint64_t number_ = 0;
  std::uintmax_t bytes_ = 0;
};

}  // namespace

http::Request RecordedRequest::view(std::vector<http::Field>& fields) const {
  fields.clear();
  for (const auto& [name, value] : headers) fields.push_back({name, value});
  return {method, target, fields, body, peer, consumer, tier, session};
}

std::optional<Micros> parse_time(std::string_view text) {
  for (const char* format : {absl::RFC3339_full, "%Y-%m-%d %H:%M:%E*S %Ez"}) {
    absl::Time time;
    if (!absl::ParseTime(format, std::string(text), &time, nullptr)) continue;
    const Micros micros = absl::ToUnixMicros(time);
    if (micros >= 0 && micros < kEndOfTime) return micros;
  }
  return std::nullopt;
}

std::uint64_t read_trace(const std::string& path, const TraceOptions& options,
                         const std::function<void(const RecordedRequest&)>& handle) {
  Input input(path);
  Lines lines(input);
  Progress progress(input.size());
  if (options.prints_lines && isatty(STDOUT_FILENO) == 1) progress.turn_off();

  std::uint64_t bad_lines = 0;
  while (std::cout && lines.more()) {
    const std::string_view line = lines.next();
    if (line.find_first_not_of(" \t\r") == line.npos) continue;
    try {
      handle(parse_line(line, options));
    } catch (const BadLine& bad) {
      progress.clear();
      if (++bad_lines <= kMostBadLinesTold) {
        tell(fmt::format("{}:{}: error: {}", input.name(), lines.number(), bad.what()));
      }
      if (options.prints_lines) {
        print_json({{"error", "bad_line"}, {"line", lines.number()}, {"detail", bad.what()}});
      }
    }
    // Whoever feeds a pipe may be waiting for the answer.
    if (!input.size()) std::cout.flush();
    progress.update(lines.number(), lines.bytes());
  }
  progress.clear();
  if (lines.number() == 0) tell(fmt::format("tilegate: warning: '{}' is empty", input.name()));
  if (bad_lines > 0) tell(fmt::format("tilegate: skipped {}", counted(bad_lines, "bad line")));
  return bad_lines;
}

}  // namespace tilegate::cli
