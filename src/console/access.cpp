#include "console/access.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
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

/// No message quotes the line, which may hold a token in the place of its digest.
User read_user(const std::vector<std::string>& words) {
  if (words.size() != 3) throw admin::Error("write NAME ROLE SHA256, with no blank in the name");
  if (words[1] != "admin" && words[1] != "viewer") {
    throw admin::Error("the role must be `admin` or `viewer`");
  }
  const std::string digest = words[2] == "-" ? "" : absl::AsciiStrToLower(words[2]);
  if (!digest.empty() &&
      (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != digest.npos)) {
    throw admin::Error("the third word must be the token's digest, which `tilegate key` prints");
  }
  return {words[0], words[1] == "admin", digest};
}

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
  std::string text = admin::Input(token_file_).read_all(kLongestFile);
  if (absl::StartsWith(text, "\xEF\xBB\xBF")) text.erase(0, 3);
  std::vector<User> users;
  int number = 0;
  for (const auto line : absl::StrSplit(text, '\n')) {
    ++number;
    const std::vector<std::string> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty()) continue;
    try {
      const User user = read_user(words);
      const auto conflicts = [&](const User& other) {
        return other.name == user.name ? other.is_admin != user.is_admin
                                       : !user.digest.empty() && other.digest == user.digest;
      };
      if (std::any_of(users.begin(), users.end(), conflicts)) {
        throw admin::Error("a name must have one role, and a token one name");
      }
      users.push_back(user);
    } catch (const admin::Error& error) {
      throw admin::Error(fmt::format("{}:{}: {}", token_file_, number, error.what()));
    }
  }
  return users;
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
