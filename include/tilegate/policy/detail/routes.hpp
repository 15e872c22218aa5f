#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/detail/text.hpp"
#include "tilegate/detail/url_template.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::detail {

/// The requests that one channel takes.
struct Route {
  std::size_t channel = 0;
  UrlTemplate url;
  std::string host;
  std::vector<std::string> methods;
};

/// What a route is chosen by, apart from parameters.
struct Destination {
  std::string_view method;
  std::string_view host;  ///< As in `Host`: perhaps with a port.
  Segments path;
};

struct RouteMatch {
  const Route* route = nullptr;  ///< Null if none matches.
  Captures captures;
};

/// The channels' templates in a tree by path segment, so that a request is tried only against
/// those whose fixed segments it has. Once built it may be read from any thread.
class Routes {
 public:
  /// Adds the next channel, whose number is `index`. Returns what is wrong with its template.
  std::optional<std::string> add(const Channel& channel, std::size_t index) {
    Route route{index, {}, channel.host, channel.methods};
    if (auto problem = route.url.parse(trim(channel.url_path))) return problem;
    nodes_[make_node(route.url.head())].routes.push_back(routes_.size());
    routes_.push_back(std::move(route));
    any_has_host_ = any_has_host_ || !channel.host.empty();
    return std::nullopt;
  }

  bool any_has_host() const { return any_has_host_; }

  /// Sets `found`, which must be new, to the first route that matches. `parameters` is a range of
  /// decoded `name` and `value`.
  template <typename Parameters>
  void find(const Destination& destination, const Parameters& parameters, RouteMatch& found) const {
    search(nodes_.front(), 0, destination, parameters, found);
  }

 private:
  /// Children are indexes into `nodes_`, where 0 is the root and so no one's child.
  struct Node {
    absl::flat_hash_map<std::string, std::size_t> fixed;
    std::size_t variable = 0;
    std::vector<std::size_t> routes;  ///< Those with no fixed segment further down, in order.
  };

  std::size_t make_node(const std::vector<TextPattern>& segments) {
    std::size_t depth = segments.size();
    while (depth > 0 && !segments[depth - 1].literal()) --depth;
    std::size_t node = 0;
    for (std::size_t i = 0; i < depth; ++i) {
      const std::optional<std::string_view> fixed = segments[i].literal();
      std::size_t& child = fixed ? nodes_[node].fixed[std::string(*fixed)] : nodes_[node].variable;
      if (child == 0) child = nodes_.size();
      node = child;
      if (node == nodes_.size()) nodes_.emplace_back();
    }
    return node;
  }

  template <typename Parameters>
  void search(const Node& node, std::size_t depth, const Destination& destination,
              const Parameters& parameters, RouteMatch& best) const {
    if (depth < destination.path.size()) {
      if (!node.fixed.empty()) {
        const auto child = node.fixed.find(to_absl(destination.path[depth]));
        if (child != node.fixed.end()) {
          search(nodes_[child->second], depth + 1, destination, parameters, best);
        }
      }
      if (node.variable != 0) {
        search(nodes_[node.variable], depth + 1, destination, parameters, best);
      }
    }
    for (const std::size_t position : node.routes) {
      const Route& route = routes_[position];
      if (best.route != nullptr && best.route < &route) return;
      if (!takes_host(route.host, destination.host) || !takes_method(route, destination.method)) {
        continue;
      }
      if (try_route(route, destination, parameters, best)) return;
    }
  }

  template <typename Parameters>
  static bool try_route(const Route& route, const Destination& destination,
                        const Parameters& parameters, RouteMatch& best) {
    // The first match is made in place: captures that were just written are slow to copy.
    Captures spare;
    Captures& captures = best.route == nullptr ? best.captures : spare;
    if (!route.url.match(destination.path, parameters, captures)) {
      captures.clear();
      return false;
    }
    if (best.route != nullptr) best.captures = spare;
    best.route = &route;
    return true;
  }

  /// A server draws for `HEAD` what it draws for `GET`.
  static bool takes_method(const Route& route, std::string_view method) {
    return route.methods.empty() ||
           std::any_of(route.methods.begin(), route.methods.end(), [method](const auto& own) {
             return equals_ignoring_case(own, method) ||
                    (equals_ignoring_case(own, "GET") && equals_ignoring_case(method, "HEAD"));
           });
  }

  /// `wanted` may begin with `*.`, and takes any port unless it names one.
  static bool takes_host(std::string_view wanted, std::string_view given) {
    if (wanted.empty()) return true;
    const auto [wanted_name, wanted_port] = split_host(wanted);
    const auto [name, port] = split_host(given);
    if (!wanted_port.empty() && wanted_port != port) return false;
    if (!starts_with(wanted_name, "*.")) return equals_ignoring_case(wanted_name, name);
    return absl::EndsWithIgnoreCase(to_absl(name), to_absl(wanted_name.substr(1)));
  }

  /// The name, without a final dot, and the port.
  static std::pair<std::string_view, std::string_view> split_host(std::string_view host) {
    const std::size_t last = host.find_last_of(":]");
    const bool has_port = last != host.npos && host[last] == ':';
    std::string_view name = has_port ? host.substr(0, last) : host;
    if (!name.empty() && name.back() == '.') name.remove_suffix(1);
    return {name, has_port ? host.substr(last + 1) : std::string_view()};
  }

  std::vector<Route> routes_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  bool any_has_host_ = false;
};

}  // namespace tilegate::detail
