#include "protocols/cql.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

namespace tilegate::protocols {
namespace {

constexpr int kMaxCqlDepth = 4;
constexpr std::array<std::string_view, 6> kStraightWkt = {
    "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON"};

bool is_cql_letter(char sign) {
  const auto byte = static_cast<unsigned char>(sign);
  return absl::ascii_isalnum(byte) || byte >= 0x80 || sign == '_' || sign == ':' || sign == '.';
}

/// A word, a quoted text, all of a pair of brackets, or one other sign. Empty at the end.
std::string_view take_cql_token(std::string_view& text) {
  text = detail::trim(text);
  std::size_t size = 0;
  while (size < text.size() && is_cql_letter(text[size])) ++size;
  char quote = 0;
  int depth = 0;
  for (bool goes_on = size == 0; goes_on && size < text.size(); goes_on = quote != 0 || depth > 0) {
    const char sign = text[size++];
    if (quote != 0) {
      if (sign == quote) quote = 0;
    } else if (sign == '\'' || sign == '"') {
      quote = sign;
    } else {
      depth += (sign == '(' || sign == '[' ? 1 : 0) - (sign == ')' || sign == ']' ? 1 : 0);
    }
  }
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

/// Empty unless the token is in round brackets.
std::string_view within_brackets(std::string_view token) {
  const bool is_bracketed = token.size() >= 2 && token.front() == '(' && token.back() == ')';
  return is_bracketed ? token.substr(1, token.size() - 2) : std::string_view();
}

/// `arguments` begin with the name of the geometry's attribute.
std::optional<WrittenBox> spatial_predicate(std::string_view name, std::string_view arguments) {
  take_cql_token(arguments);
  if (take_cql_token(arguments) != ",") return std::nullopt;
  if (is_named(name, {"INTERSECTS", "WITHIN", "CONTAINS", "OVERLAPS", "CROSSES", "TOUCHES"})) {
    const std::optional<Box> box = wkt_box(arguments);
    return box ? std::optional(WrittenBox{*box, {}}) : std::nullopt;
  }
  if (!is_named(name, {"BBOX"})) return std::nullopt;
  std::array<double, 4> corners = {};
  for (double& corner : corners) {
    const std::optional<double> number =
        parse_number(detail::trim(detail::take_until(arguments, ',')));
    if (!number) return std::nullopt;
    corner = *number;
  }
  std::string_view crs = detail::trim(arguments);
  if (!crs.empty()) {
    if (crs.size() < 3 || crs.front() != '\'' || crs.back() != '\'') return std::nullopt;
    crs = crs.substr(1, crs.size() - 2);
  }
  return WrittenBox{{corners[0], corners[1], corners[2], corners[3]}, crs};
}

/// The first operand of a conjunction that has a bound gives it.
std::optional<WrittenBox> cql_conjunction(std::string_view text, int depth) {
  std::optional<WrittenBox> bound;
  while (!text.empty() && depth < kMaxCqlDepth) {
    std::array<std::string_view, 2> operand;
    std::size_t tokens = 0;
    for (std::string_view token;
         !(token = take_cql_token(text)).empty() && !is_named(token, {"AND"}); ++tokens) {
      if (is_named(token, {"OR", ";", "|"})) return std::nullopt;
      if (tokens < operand.size()) operand[tokens] = token;
    }
    if (bound) continue;
    if (tokens == 1) bound = cql_conjunction(within_brackets(operand[0]), depth + 1);
    if (tokens == 2) bound = spatial_predicate(operand[0], within_brackets(operand[1]));
  }
  return bound;
}

}  // namespace

std::optional<Box> wkt_box(std::string_view text) {
  const std::string_view name = detail::trim(detail::take_until(text, '('));
  const bool is_straight =
      std::any_of(kStraightWkt.begin(), kStraightWkt.end(), [name](std::string_view type) {
        return starts_with_ignoring_case(name, type) &&
               is_named(detail::trim(name.substr(type.size())), {"", "Z", "M", "ZM"});
      });
  if (!is_straight) return std::nullopt;
  Box box = kEmptyBox;
  WordReader points(text, ",()");
  for (std::string_view point; !(point = points.next()).empty();) {
    WordReader numbers(point, kSpaces);
    const std::optional<double> x = parse_number(numbers.next());
    const std::optional<double> y = parse_number(numbers.next());
    if (!x || !y) return std::nullopt;
    box = hull(box, {*x, *y, *x, *y});
  }
  return box.min_x <= box.max_x ? std::optional(box) : std::nullopt;
}

std::optional<WrittenBox> cql_bound(std::string_view filter) { return cql_conjunction(filter, 0); }

}  // namespace tilegate::protocols
