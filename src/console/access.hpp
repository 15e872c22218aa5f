#pragma once

// Who may use the console. Every refusal is thrown as a `Problem`.

#include <string>
#include <vector>

#include "console/message.hpp"
#include "console/throttle.hpp"
#include "console/token_file.hpp"

namespace tilegate::console {

/// What follows `Bearer` in the `Authorization` header. Throws if there is nothing.
std::string bearer_token(const Request& request);

/// Sleeps for as long as the throttle says, or throws with 429.
void wait_for_turn(Throttle& throttle, const Request& request, bool is_right);

/// Refuses a request that a browser has sent for another site's page.
void require_same_origin(const Request& request);

/// Thread-safe.
class Users {
 public:
  /// Throws `admin::Error` if the token file is not valid.
  Users(std::string token_file, std::vector<Network> trusted_proxies);

  /// Blocks on the disk, since it reads the file each time: a line that is removed stops working at
  /// once. It also blocks for up to a second after wrong tokens.
  User identify(const Request& request);

 private:
  std::vector<User> read() const;

  const std::string token_file_;
  const std::vector<Network> trusted_proxies_;
  Throttle throttle_;
};

}  // namespace tilegate::console
