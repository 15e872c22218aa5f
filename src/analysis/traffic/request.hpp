#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "tilegate/http/request.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::analysis {

/// Where traffic starts if nothing gives it a time: 2000-01-01T00:00:00Z.
inline constexpr Micros kDefaultStart = 946'684'800 * kSecond;

/// What an access log says of how a request ended.
struct LoggedResponse {
  int status = 0;
  /// How long the renderer took: the upstream's time if the log has it, and otherwise the
  /// response time less `waited_seconds`. Nothing more is to be subtracted from it.
  std::optional<double> seconds = {};
  bool cache_hit = false;
  /// How long the request waited before it reached the renderer, in tilegate or a gateway's queue.
  std::optional<double> waited_seconds = {};
};

/// A request that owns its text.
struct RecordedRequest {
  Micros at = kDefaultStart;
  std::optional<Address> peer;
  std::string consumer;
  std::string tier;
  std::string session;
  std::string method = "GET";
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  std::optional<LoggedResponse> logged;
  std::string load;  ///< The name of the load that made it up, if one did.

  /// A view of it, whose headers are kept in `fields`.
  http::Request view(std::vector<http::Field>& fields) const {
    fields.clear();
    for (const auto& [name, value] : headers) fields.push_back({name, value});
    return {method, target, fields, body, peer, consumer, tier, session};
  }
};

/// Gives requests in the order of their times.
class RequestSource {
 public:
  virtual ~RequestSource() = default;

  /// None once there are no more.
  virtual std::optional<RecordedRequest> next() = 0;
};

/// Why a line holds no request. No message repeats the line's text, which may hold an API key.
struct BadLine : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace tilegate::analysis
