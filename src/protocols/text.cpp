#include "protocols/text.hpp"

#include <absl/strings/numbers.h>

#include <charconv>

namespace tilegate::protocols {

[[gnu::flatten]] Words split(std::string_view text, std::string_view separators) {
  WordReader reader(text, separators);
  Words words;
  for (std::string_view word; words.size() <= kMaxWords && !(word = reader.next()).empty();) {
    words.emplace_back(word.data(), word.size());
  }
  return words;
}

std::size_t count_words(std::string_view text, std::string_view separators) {
  std::size_t count = 0;
  for (WordReader reader(text, separators); !reader.next().empty();) ++count;
  return count;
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

[[gnu::flatten]] std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t integer = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), integer);
  if (read.ptr == text.data() + text.size() && read.ec == std::errc()) return integer;
  const std::string_view whole = detail::take_until(text, '.');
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
