#pragma once

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace tilegate::host {

/// Where to listen.
struct Endpoint {
  static constexpr const char* kSyntax = "write it as HOST:PORT, with a port up to 65535";

  std::string host;  ///< A name or an address, without brackets.
  int port = 0;      ///< 0 takes a free one.

  /// Reads `HOST:PORT` or `[IPV6]:PORT`.
  static std::optional<Endpoint> parse(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    std::uint32_t number = 0;
    if (colon == text.npos || !absl::SimpleAtoi(text.substr(colon + 1), &number) ||
        number > UINT16_MAX) {
      return std::nullopt;
    }
    const bool bracketed = text.front() == '[' && text[colon - 1] == ']';
    return Endpoint{bracketed ? text.substr(1, colon - 2) : text.substr(0, colon),
                    static_cast<int>(number)};
  }

  std::string to_string() const {
    return host.find(':') == host.npos ? fmt::format("{}:{}", host, port)
                                       : fmt::format("[{}]:{}", host, port);
  }
};

/// Serves on threads of its own. Its destructor takes no more requests, and blocks until those
/// under way are answered.
class Listener {
 public:
  explicit Listener(Endpoint wanted) : endpoint_(std::move(wanted)) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  virtual ~Listener() = default;

  /// With the port that was taken.
  const Endpoint& endpoint() const { return endpoint_; }

 protected:
  Endpoint endpoint_;
};

}  // namespace tilegate::host
