#pragma once

// Redis's wire format (RESP2), by way of hiredis.

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis names it.

namespace tilegate::redis {

using Command = std::vector<std::string_view>;

/// Appends the command as it goes on the wire.
void append_command(std::string& out, const Command& command);

/// A reply of any type. What its type lacks is empty or zero, so one of an unexpected shape can be
/// read without checks at each step.
struct Reply {
  bool is_error = false;
  std::string text;
  std::int64_t integer = 0;
  std::vector<Reply> elements;

  /// An empty reply if there is no such element.
  const Reply& operator[](std::size_t index) const;

  /// An error's first word, such as `NOSCRIPT`; empty for other replies.
  std::string_view error_code() const {
    return is_error ? std::string_view(text).substr(0, text.find(' ')) : std::string_view();
  }
};

/// For a number that Redis writes as text; 0 if it is none.
std::int64_t number_in(std::string_view text);

class ReplyReader {
 public:
  ReplyReader();

  void feed(std::string_view bytes);

  /// The next reply, if all of it has come. Fails for good on bytes that are not RESP.
  absl::StatusOr<std::optional<Reply>> next();

 private:
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace tilegate::redis
