#pragma once

// The origin of a web page, and the patterns that a policy matches it against.

#include <absl/container/inlined_vector.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

/// Views of a URL's text.
struct WebOrigin {
  static constexpr std::size_t kMaxSize = 254;
  static constexpr std::uint32_t kDefaultPort = 0;

  /// Takes an `Origin` or a `Referer`. Gives nothing for `null`, or anything else without a host.
  static std::optional<WebOrigin> parse(std::string_view url) {
    const std::size_t colon = url.find(':');
    if (colon > kMaxSize || url.substr(colon, 3) != "://") return std::nullopt;
    WebOrigin origin = {url.substr(0, colon)};
    const std::size_t start = colon + 3;
    std::size_t end = start;
    while (end < url.size() && is_of_authority(url[end])) ++end;
    // Browsers send no user name, so `https://good.example@evil.example` is no origin at all.
    const bool ends_well =
        end == url.size() || url[end] == '/' || url[end] == '?' || url[end] == '#';
    const bool is_read = ends_well && end <= kMaxSize && is_scheme(origin.scheme) &&
                         origin.set_authority(url.substr(start, end - start));
    return is_read ? std::optional(origin) : std::nullopt;
  }

  static bool is_scheme(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(),
                                        [](char c) { return is_of_authority(c) || c == '+'; });
  }

  static bool is_of_authority(char c) {
    static constexpr std::array<bool, 256> kIsOf = [] {
      std::array<bool, 256> is_of = {};
      for (const char each : std::string_view(
               "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-:_[]")) {
        is_of[static_cast<unsigned char>(each)] = true;
      }
      return is_of;
    }();
    return kIsOf[static_cast<unsigned char>(c)];
  }

  /// Returns whether it is a host, with or without a port.
  bool set_authority(std::string_view authority) {
    const bool is_ipv6 = starts_with(authority, "[");
    host = authority.substr(0, is_ipv6 ? authority.find(']') + 1 : authority.find(':'));
    authority.remove_prefix(host.size());
    host = host.substr(0, host.find_last_not_of('.') + 1);
    if (authority.empty()) return !host.empty();
    return !host.empty() && authority.front() == ':' &&
           absl::SimpleAtoi(to_absl(authority.substr(1)), &port) && port > 0 && port <= UINT16_MAX;
  }

  bool is_web() const { return usual_port() != kDefaultPort; }
  std::uint32_t usual_port() const {
    if (equals_ignoring_case(scheme, "https")) return 443;
    return equals_ignoring_case(scheme, "http") ? 80 : kDefaultPort;
  }

  std::string to_string() const {
    const std::string text = absl::AsciiStrToLower(fmt::format("{}://{}", scheme, host));
    return port == kDefaultPort ? text : fmt::format("{}:{}", text, port);
  }

  std::string_view scheme;
  std::string_view host = {};
  std::uint32_t port = kDefaultPort;
};

/// What may be shown and kept of an `Origin` or a `Referer`: never a path, which may hold a key.
/// It is empty if there was no header, and `null` if that names no origin.
inline std::string origin_text(std::string_view header) {
  const std::optional<WebOrigin> origin = WebOrigin::parse(header);
  if (origin) return origin->to_string();
  return header.empty() ? "" : "null";
}

inline constexpr std::string_view kHowToWriteOrigins =
    "write https://www.example.org, \"*.example.org\", \"localhost:*\" or none, with no path, and "
    "an "
    "international name in its xn-- form";

/// An `origins` list, ready to match. A short one holds all that it needs within itself, since each
/// pointer to follow would be a cache miss.
class OriginPatterns {
 public:
  /// Passes over the entries that are not `is_valid`.
  explicit OriginPatterns(const std::vector<std::string>& entries) : takes_all_(entries.empty()) {
    for (const std::string& entry : entries) {
      takes_none_ = takes_none_ || is_none(entry);
      const std::optional<Pattern> pattern = parse(entry);
      if (!pattern) continue;
      const WebOrigin& origin = pattern->origin;
      packed_.push_back({static_cast<std::uint8_t>(origin.scheme.size()),
                         static_cast<std::uint8_t>(origin.host.size()), pattern->any_port,
                         static_cast<std::uint16_t>(origin.port)});
      text_.insert(text_.end(), origin.scheme.begin(), origin.scheme.end());
      text_.insert(text_.end(), origin.host.begin(), origin.host.end());
    }
  }

  static bool is_valid(std::string_view entry) { return is_none(entry) || parse(entry); }

  /// `header` is the request's `Origin`, or else its `Referer`.
  [[gnu::flatten]] bool holds(std::string_view header) const {
    if (takes_all_ || header.empty()) return takes_all_ || takes_none_;
    const std::optional<WebOrigin> given = WebOrigin::parse(header);
    if (!given) return false;
    const char* text = text_.data();
    for (const Packed& each : packed_) {
      const WebOrigin origin = {
          {text, each.scheme_size}, {text + each.scheme_size, each.host_size}, each.port};
      if (Pattern{origin, each.any_port}.holds(*given)) return true;
      text += each.scheme_size + each.host_size;
    }
    return false;
  }

 private:
  struct Pattern {
    bool holds(const WebOrigin& given) const {
      std::string_view host = given.host;
      if (origin.host.front() == '.') {
        if (host.size() <= origin.host.size()) return false;
        host.remove_prefix(host.size() - origin.host.size());
      }
      const bool is_scheme = origin.scheme.empty()
                                 ? given.is_web()
                                 : equals_ignoring_case(origin.scheme, given.scheme);
      const auto in_full = [&](std::uint32_t port) {
        return port == WebOrigin::kDefaultPort ? given.usual_port() : port;
      };
      return is_scheme && equals_ignoring_case(origin.host, host) &&
             (any_port || origin.port == given.port || in_full(origin.port) == in_full(given.port));
    }

    WebOrigin origin;  ///< A host that begins with a dot stands for its subdomains.
    bool any_port = false;
  };

  /// A pattern whose scheme and host are the next bytes of `text_`.
  struct Packed {
    std::uint8_t scheme_size;
    std::uint8_t host_size;
    bool any_port;
    std::uint16_t port;
  };

  static bool is_none(std::string_view entry) { return equals_ignoring_case(trim(entry), "none"); }

  static std::optional<Pattern> parse(std::string_view entry) {
    const auto take_suffix = [&](std::string_view suffix) {
      const bool found = absl::EndsWith(to_absl(entry), to_absl(suffix));
      if (found) entry.remove_suffix(suffix.size());
      return found;
    };
    if (is_none(entry) || entry.size() > WebOrigin::kMaxSize) return std::nullopt;
    entry = trim(entry);
    Pattern pattern = {};
    if (const std::size_t mark = entry.find("://"); mark != entry.npos) {
      pattern.origin.scheme = entry.substr(0, mark);
      entry.remove_prefix(mark + 3);
      if (!WebOrigin::is_scheme(pattern.origin.scheme)) return std::nullopt;
    }
    take_suffix("/");  // As copied from a browser's address bar.
    pattern.any_port = take_suffix(":*");
    const bool for_subdomains = starts_with(entry, "*.");
    if (for_subdomains) entry.remove_prefix(1);
    const bool is_read = std::all_of(entry.begin(), entry.end(), WebOrigin::is_of_authority) &&
                         starts_with(entry, ".") == for_subdomains &&
                         entry.find("..") == entry.npos && pattern.origin.set_authority(entry) &&
                         (!pattern.any_port || pattern.origin.port == WebOrigin::kDefaultPort);
    return is_read ? std::optional(pattern) : std::nullopt;
  }

  absl::InlinedVector<Packed, 4> packed_;
  absl::InlinedVector<char, 64> text_;
  bool takes_all_;
  bool takes_none_ = false;  // A request with neither header.
};

}  // namespace tilegate::detail
