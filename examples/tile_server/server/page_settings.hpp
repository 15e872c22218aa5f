#pragma once

#include <cpl_json.h>

#include <optional>
#include <string>
#include <string_view>

#include "drawing/view.hpp"
#include "service/map_service.hpp"
#include "service/reply.hpp"
#include "tilegate/http/filter.hpp"

namespace tile_server {

inline constexpr std::string_view kPageSettingsPath = "/page/settings.json";

/// What the page must know of the policy before it can ask for the published prices, and
/// where the data is. The sample map has no `extent`. There is an `unpooled_prefix` only if the
/// policy has a pool and a channel for that path.
inline Reply page_settings(const tilegate::http::Filter& filter, std::string_view host,
                           const std::optional<Box>& extent) {
  const tilegate::http::Field host_header{"Host", host};
  tilegate::http::Request tile;
  tile.target = "/tiles/0/0/0.png";
  tile.headers = {&host_header, 1};

  const auto policy = filter.gate().policy();
  CPLJSONObject settings;
  settings.Add("domain", filter.quote(tile).domain);
  settings.Add("prices_path", policy->definition().prices_path);
  settings.Add("key_header", policy->definition().identity.header);
  settings.Add("key_parameter", policy->definition().identity.parameter);
  const std::string unpooled = std::string(kUnpooledPrefix).append(tile.target);
  tile.target = unpooled;
  if (!policy->definition().pools.empty() && !filter.quote(tile).channel.empty()) {
    settings.Add("unpooled_prefix", std::string(kUnpooledPrefix));
  }
  if (extent) {
    CPLJSONArray edges;
    for (const double edge : {extent->min_x, extent->min_y, extent->max_x, extent->max_y}) {
      edges.Add(edge);
    }
    settings.Add("extent", edges);
  }
  return {200, "application/json", settings.Format(CPLJSONObject::PrettyFormat::Plain)};
}

}  // namespace tile_server
