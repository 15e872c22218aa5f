#include "protocols/text.hpp"

#include <absl/strings/numbers.h>

namespace tilegate::protocols {

Words split(std::string_view text, std::string_view separators) {
  WordReader reader(text, separators);
  Words words;
  for (std::string_view word; words.size() <= kMaxWords && !(word = reader.next()).empty();) {
    words.push_back(word);
  }
  return words;
}

std::size_t count_words(std::string_view text, std::string_view separators) {
  std::size_t count = 0;
  for (WordReader reader(text, separators); !reader.next().empty();) ++count;
  return count;
}

bool starts_with_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

std::optional<std::vector<double>> parse_numbers(std::string_view text,
                                                 std::string_view separators) {
  const Words words = split(text, separators);
  if (words.size() > kMaxWords) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string_view word : words) {
    const std::optional<double> number = parse_number(word);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  const std::string_view whole = detail::take_until(text, '.');
  std::int64_t integer = 0;
  if (text.find_first_not_of('0') != text.npos ||
      !absl::SimpleAtoi(detail::to_absl(whole), &integer)) {
    return std::nullopt;
  }
  return integer;
}

int parse_version(std::string_view text) {
  if (text.size() != 3 && text.size() != 5) return 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i % 2 == 1 ? text[i] != '.' : text[i] < '0' || text[i] > '9') return 0;
  }
  return (text[0] - '0') * 10 + (text[2] - '0');
}

}  // namespace tilegate::protocols
