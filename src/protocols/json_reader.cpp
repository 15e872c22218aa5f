#include "protocols/json_reader.hpp"

#include <cstddef>

#include "tilegate/detail/text.hpp"

namespace tilegate::protocols {

bool JsonReader::object(absl::FunctionRef<void(std::string_view)> read) {
  if (!take('{')) {
    skip();
    return false;
  }
  take_items('}', [&] {
    const std::string_view key = take_key();
    if (key.find('\\') != key.npos) fail();
    read(key);
  });
  return true;
}

bool JsonReader::array(absl::FunctionRef<void()> read) {
  if (!take('[')) {
    skip();
    return false;
  }
  take_items(']', read);
  return true;
}

std::string_view JsonReader::number() {
  const char first = peek();
  if (first == '-' || (first >= '0' && first <= '9')) return take_number();
  if (take('[')) {
    take_items(']', [this] { skip(); });
  } else if (take('{')) {
    take_items('}', [this] {
      take_key();
      skip();
    });
  } else if (first == '"') {
    take_string();
  } else if (!take_word("true") && !take_word("false") && !take_null()) {
    fail();
  }
  return {};
}

std::optional<std::string_view> JsonReader::string() {
  if (peek() == '"') return take_string();
  skip();
  return std::nullopt;
}

void JsonReader::skip() { number(); }

/// What follows any white space; NUL at the end.
char JsonReader::peek() {
  for (; !rest_.empty(); rest_.remove_prefix(1)) {
    const char c = rest_.front();
    if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return c;
  }
  return '\0';
}

bool JsonReader::take(char mark) {
  if (peek() != mark) return false;
  rest_.remove_prefix(1);
  return true;
}

bool JsonReader::take_word(std::string_view word) {
  if (peek() != word.front() || !detail::starts_with(rest_, word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

std::string_view JsonReader::take_number() {
  std::size_t end = 0;
  const auto pass = [&](char one, char other) {
    const bool found = end < rest_.size() && (rest_[end] == one || rest_[end] == other);
    if (found) ++end;
    return found;
  };
  const auto pass_digits = [&] {
    const std::size_t start = end;
    while (end < rest_.size() && rest_[end] >= '0' && rest_[end] <= '9') ++end;
    return end > start;
  };
  pass('-', '-');
  bool is_valid = pass('0', '0') || pass_digits();
  if (is_valid && pass('.', '.')) is_valid = pass_digits();
  if (is_valid && pass('e', 'E')) {
    pass('+', '-');
    is_valid = pass_digits();
  }
  if (!is_valid) {
    fail();
    return {};
  }
  const std::string_view text = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return text;
}

/// What stands between the quotes. Escapes are passed over, and neither checked nor decoded.
std::string_view JsonReader::take_string() {
  if (take('"')) {
    for (std::size_t end = 0; end < rest_.size(); end += rest_[end] == '\\' ? 2U : 1U) {
      if (rest_[end] != '"') continue;
      const std::string_view text = rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      return text;
    }
  }
  fail();
  return {};
}

std::string_view JsonReader::take_key() {
  std::size_t size = 0;
  peek();
  while (size < rest_.size() && absl::ascii_isalpha(static_cast<unsigned char>(rest_[size])))
    ++size;
  const std::string_view key = size > 0 ? rest_.substr(0, size) : take_string();
  rest_.remove_prefix(size);
  if (!take(':')) fail();
  return key;
}

/// What follows an opening bracket or brace.
void JsonReader::take_items(char close, absl::FunctionRef<void()> take_item) {
  if (depth_ == kMaxDepth) return fail();
  if (take(close)) return;
  ++depth_;
  do {
    take_item();
  } while (take(','));
  --depth_;
  if (!take(close)) fail();
}

void JsonReader::fail() {
  failed_ = true;
  rest_ = {};
}

}  // namespace tilegate::protocols
