#pragma once

#include <memory>
#include <string>
#include <thread>

#include "console/router.hpp"
#include "host/endpoint.hpp"

namespace httplib {
class Server;
}

namespace tilegate::console {

/// Serves HTTP on one address, in threads of its own.
class Listener {
 public:
  /// Throws `admin::Error` if it cannot listen.
  Listener(host::Endpoint endpoint, Site& site, Users* users);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  /// Blocks until the requests in progress are answered.
  ~Listener();

  std::string url() const { return "http://" + endpoint_.to_string() + "/"; }

 private:
  host::Endpoint endpoint_;
  const Router router_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace tilegate::console
