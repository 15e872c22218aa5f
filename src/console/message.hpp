#pragma once

// Requests and replies, apart from the library that carries them.

#include <absl/status/status.h>

#include <cstddef>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "admin/json.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::console {

using admin::Json;

inline constexpr std::size_t kMaxBodyBytes = std::size_t{2} << 20;

struct Request {
  std::string method;
  std::vector<std::string> path;  ///< Decoded segments, so that a name may hold a slash.
  std::map<std::string, std::string, std::less<>> query;
  std::map<std::string, std::string, std::less<>> headers;  ///< By their names in lower case.
  std::string_view body;
  std::optional<Address> peer;

  /// Each is empty if it is absent.
  std::string header(std::string_view name) const;
  std::string parameter(std::string_view name) const;

  /// These throw a `Problem` for a malformed value.
  bool flag(std::string_view name) const;
  Json json_object() const;
};

struct Reply {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers = {};

  Reply with(std::string name, std::string value) && {
    headers.emplace_back(std::move(name), std::move(value));
    return std::move(*this);
  }
};

Reply json_reply(const Json& body, int status = 200);

/// Ends a request with an `application/problem+json` reply.
class Problem : public std::runtime_error {
 public:
  Problem(int status, const std::string& detail, const Json& more = Json::object());
  /// For a failure of `admin`.
  explicit Problem(const absl::Status& status);

  Problem with(std::string name, std::string value) && {
    reply_.headers.emplace_back(std::move(name), std::move(value));
    return std::move(*this);
  }
  const Reply& reply() const { return reply_; }

 private:
  Reply reply_;
};

/// The part of a list that `offset` and `limit` ask for.
class Page {
 public:
  explicit Page(const Request& request);

  /// Counts an item, and calls `make` for it if it belongs to this page.
  template <typename Make>
  void add(Make make) {
    const std::size_t index = total_++;
    if (index >= offset_ && index - offset_ < limit_) items_.push_back(make());
  }
  /// `{items, total, next_offset}`
  Json json() const;

 private:
  std::size_t offset_;
  std::size_t limit_;
  std::size_t total_ = 0;
  Json items_ = Json::array();
};

/// Whether `text` holds `wanted`, in any case of its ASCII letters.
bool mentions(std::string_view text, std::string_view wanted);

}  // namespace tilegate::console
