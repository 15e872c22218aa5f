#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string_view>

namespace tilegate::protocols {

/// Reads JSON that nobody vouches for, in one pass and without allocating: a tree of a client's
/// geometry would take eighty times the size of its text.
///
/// Each call consumes the next value, whatever its type. After an error, calls find nothing.
class JsonReader {
 public:
  /// Deeper nesting is an error.
  static constexpr int kMaxDepth = 64;

  explicit JsonReader(std::string_view text) : rest_(text) {}

  /// Calls `read(key)` for each member, which must consume its value. False if it is no object.
  /// A key that has an escape is an error, since it could spell any other. As in ArcGIS, a
  /// key needs no quotes.
  bool object(absl::FunctionRef<void(std::string_view)> read);

  /// Calls `read()` for each element, which must consume it. False if it is no array.
  bool array(absl::FunctionRef<void()> read);

  /// The text of a number; empty for any other value.
  std::string_view number();

  /// What a string has between its quotes, still escaped; none for any other value.
  std::optional<std::string_view> string();

  void skip();

  /// Consumes the next value only if it is null.
  bool take_null() { return take_word("null"); }

  /// Whether what was read is valid, and is all of the text.
  bool ended_well() { return peek() == '\0' && rest_.empty() && !failed_; }

 private:
  char peek();
  bool take(char mark);
  bool take_word(std::string_view word);
  std::string_view take_number();
  std::string_view take_string();
  std::string_view take_key();
  void take_items(char close, absl::FunctionRef<void()> take_item);
  void fail();

  std::string_view rest_;
  int depth_ = 0;
  bool failed_ = false;
};

}  // namespace tilegate::protocols
