#include "console/access.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "admin/editing/snapshot.hpp"
#include "admin/error.hpp"
#include "admin/input.hpp"

namespace tilegate::console {
namespace {

/// A script in a page cannot set a header that begins with `Sec-`. So a page that reaches the
/// console from the proxy's own address still cannot name a user.
constexpr std::string_view kUserHeader = "sec-tilegate-user";

}  // namespace

std::string bearer_token(const Request& request) {
  constexpr const char* kScheme = "bearer ";
  const std::string value = request.header("authorization");
  if (!absl::StartsWithIgnoreCase(value, kScheme)) {
    throw Problem(401, "sign in, or send the header `Authorization: Bearer TOKEN`");
  }
  return std::string(absl::StripAsciiWhitespace(value.substr(std::string_view(kScheme).size())));
}

void wait_for_turn(Throttle& throttle, const Request& request, bool is_right) {
  using std::chrono::microseconds;
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  const auto pause =
      throttle.delay(request.peer, is_right, std::chrono::duration_cast<microseconds>(now).count());
  if (!pause) {
    throw Problem(429, "too many wrong tokens came from your address; wait a moment")
        .with("Retry-After", "1");
  }
  std::this_thread::sleep_for(microseconds(*pause));
}

void require_same_origin(const Request& request) {
  // Browsers send the first header only over HTTPS and to loopback. It also holds behind a proxy
  // that changes `Host`.
  const std::string site = request.header("sec-fetch-site");
  const std::string origin = request.header("origin");
  const std::string host = request.header("host");
  const bool is_same =
      site.empty() ? origin.empty() || origin == "http://" + host || origin == "https://" + host
                   : site == "same-origin" || site == "none";
  if (!is_same) throw Problem(403, "a page of another site may not use the console");
}

Users::Users(std::string token_file, std::vector<Network> trusted_proxies)
    : token_file_(std::move(token_file)), trusted_proxies_(std::move(trusted_proxies)) {
  if (read().empty()) {
    throw admin::Error(fmt::format("{} names nobody; add a line NAME ROLE SHA256", token_file_));
  }
}

std::vector<User> Users::read() const {
  constexpr std::size_t kLongestFile = std::size_t{1} << 20;
  return parse_token_file(admin::Input(token_file_).read_all(kLongestFile), token_file_);
}

User Users::identify(const Request& request) {
  const auto users = admin::catch_errors([&] { return read(); });
  if (!users.ok()) {
    fmt::print(stderr, "{}\n", std::string(users.status().message()));
    throw Problem(503, "the token file cannot be used; the console's log says why");
  }
  const auto holds_peer = [&](const Network& proxy) {
    return request.peer && proxy.contains(*request.peer);
  };
  if (const std::string name = request.header(kUserHeader);
      !name.empty() && std::any_of(trusted_proxies_.begin(), trusted_proxies_.end(), holds_peer)) {
    for (const User& user : *users) {
      if (user.name == name) return user;
    }
    throw Problem(403, "the token file does not list the user whom the proxy has named");
  }

  const std::string digest = admin::digest_text(bearer_token(request));
  const auto found = std::find_if(users->begin(), users->end(),
                                  [&](const User& user) { return user.digest == digest; });
  wait_for_turn(throttle_, request, found != users->end());
  if (found == users->end()) throw Problem(401, "this token is not valid");
  return *found;
}

}  // namespace tilegate::console
