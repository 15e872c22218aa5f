#include "http/byte_ranges.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <string_view>

#include "http/message.hpp"
#include "protocols/text.hpp"

namespace tilegate::http {
namespace {

std::optional<double> byte_position(std::string_view digits) {
  constexpr std::size_t kMaxDigits = 15;  // A double holds these exactly.
  if (digits.size() > kMaxDigits || !protocols::is_digits(digits)) return std::nullopt;
  return protocols::parse_number(digits);
}

/// Of `0-99`, `100-` or `-100`. None for anything else, which includes several ranges: many
/// servers answer those with the whole file.
std::optional<double> range_size(std::string_view range, double file_size) {
  const std::size_t dash = range.find('-');
  if (dash == range.npos) return std::nullopt;
  const std::optional<double> first = byte_position(range.substr(0, dash));
  const std::optional<double> last = byte_position(range.substr(dash + 1));
  if (dash == 0) return last;
  if (!first || *first >= file_size) return std::nullopt;
  if (dash + 1 == range.size()) return file_size - *first;
  if (!last || *last < *first) return std::nullopt;
  return *last - *first + 1;
}

/// None where a server may send the whole file.
std::optional<double> bytes_in_range(const Request& request, double file_size) {
  constexpr std::string_view kUnit = "bytes=";
  const auto count = [&request](std::string_view name) {
    return std::count_if(
        request.headers.begin(), request.headers.end(),
        [name](const Field& field) { return detail::equals_ignoring_case(field.name, name); });
  };
  // An `If-Range` that does not match turns the range off.
  if (request.method != "GET" || count("range") != 1 || count("if-range") != 0) return std::nullopt;
  const std::string_view value = header(request, "range");
  if (!detail::starts_with(value, kUnit)) return std::nullopt;
  return range_size(value.substr(kUnit.size()), file_size);
}

}  // namespace

void read_byte_ranges(const Request& request, const Channel& channel, protocols::Reading& reading) {
  if (request.method == "HEAD" || request.method == "OPTIONS") return;
  const double file_size = channel.file_size ? static_cast<double>(*channel.file_size) : HUGE_VAL;
  const double bytes = std::min(bytes_in_range(request, file_size).value_or(file_size), file_size);
  reading.request.repetitions =
      std::max(1.0, bytes / static_cast<double>(channel.block_size.value_or(1)));
}

}  // namespace tilegate::http
