#pragma once

// The requests of tests/data/hostile-requests.txt, and a policy that makes the most of them.

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/repetition.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::test {

struct HostileRequest {
  std::string name;
  std::string target;
  std::string body;

  /// A view of this.
  http::Request request() const { return {body.empty() ? "GET" : "POST", target, {}, body}; }
};

/// Each query as a URL and as a form, and each XML document as a body, of nearly the sizes given.
inline std::vector<HostileRequest> hostile_requests(std::size_t target_size,
                                                    std::size_t body_size) {
  std::vector<HostileRequest> requests;
  std::ifstream file(TILEGATE_TEST_DATA "/hostile-requests.txt");
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line[0] == '#') continue;
    std::string_view rest = line;
    const std::string name(detail::trim(detail::take_until(rest, '|')));
    const std::string path =
        Repetition::expand(detail::trim(detail::take_until(rest, '|')), /*size=*/4096);
    const std::string_view text = detail::trim(rest);
    if (!detail::starts_with(text, "<")) {
      const std::string query = Repetition::expand(text, target_size - path.size() - 1);
      requests.push_back({name, std::string(path).append("?").append(query), ""});
    }
    if (!text.empty()) requests.push_back({name, path, Repetition::expand(text, body_size)});
  }
  return requests;
}

/// 1,000 layers `l0` and so on, each with its own extent. The group `g` holds them all, and so do
/// `g0` to `g19`. Each of the 200 workspaces `w0` and so on has a layer `roads`.
inline void add_many_layers(std::map<std::string, LayerCost>& layers) {
  std::vector<std::string> members;
  for (int i = 0; i < 1000; ++i) {
    const GeoBox extent = {-170 + 0.1 * i, -80, 170, 80};
    LayerCost& layer = layers[members.emplace_back(fmt::format("l{}", i))];
    layer.extent = extent;
    layer.native_resolution = 1000;
    if (i < 200) layers[fmt::format("w{}", i) + ":roads"].extent = extent;
  }
  layers["g"].members = members;
  for (int i = 0; i < 20; ++i) layers[fmt::format("g{}", i)].members = members;
}

/// A channel for every protocol, many layers, and no limits for anonymous callers: a result depends
/// on its request alone.
inline http::Filter open_filter_of_every_protocol(http::FilterOptions options = {}) {
  options.load.amend = [more = options.load.amend](PolicyDefinition& policy) {
    policy.trusted_proxies = {Network(Address::v4(0x7F000001), 8)};
    policy.anonymous.entitlement.rules = always({});
    Domain& domain = policy.domains.front();
    domain.channels.insert(domain.channels.begin(), {"digits", "/digits?t={name}0{z}x"});
    add_many_layers(domain.settings.cost->layers);
    if (more) more(policy);
  };
  return http::Filter::open(TILEGATE_TEST_DATA "/requests-policy.yaml", "memory:", options).value();
}

}  // namespace tilegate::test
