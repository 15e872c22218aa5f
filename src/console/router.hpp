#pragma once

#include <functional>
#include <string>
#include <vector>

#include "console/operations.hpp"

namespace tilegate::console {

/// Answers the requests of one address. Its routes are read from the OpenAPI description, so there
/// can be none that this lacks. Thread-safe.
class Router {
 public:
  /// With `users` it serves the operators' API, and without them the customers'.
  Router(Site& site, Users* users);

  /// May block. Every failure becomes a reply.
  Reply answer(const Request& request) const;

 private:
  struct Route {
    std::string method;
    std::vector<std::string> path;
    std::vector<std::string> parameters;  // Of the query.
    std::function<Reply(Call&)> operation;
  };

  void add_route(const std::string& path, const std::string& method, const Json& operation);
  Reply answer_api(const Request& request) const;
  static Reply run(const Route& route, Call& call);

  Site& site_;
  Users* users_;
  Json description_;
  std::vector<Route> routes_;
};

}  // namespace tilegate::console
