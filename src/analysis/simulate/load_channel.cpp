#include "analysis/simulate/load_channel.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "admin/error.hpp"
#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/detail/url_template.hpp"

namespace tilegate::analysis {
namespace {

/// How well a channel suits a load; 0 if it cannot carry it.
int suitability(const Channel& channel, const LoadSpec& load) {
  using detail::Placeholder;
  if (load.channel.empty() ? channel.free : channel.name != load.channel) return 0;
  if (channel.protocol == Protocol::ows) return 1;
  detail::UrlTemplate url;
  if (load.kind == LoadKind::wms_export || channel.protocol != Protocol::path_template ||
      url.parse(channel.url_path) || !(url.has(Placeholder::z) || url.has(Placeholder::quadkey)) ||
      (load.scale != 1 && !url.has(Placeholder::scale)) ||
      (!load.layers.empty() && !url.has(Placeholder::layers))) {
    return 0;
  }
  return load.layers.empty() && url.has(Placeholder::layers) ? 2 : 3;
}

Channel channel_for(const PolicyDefinition& policy, const LoadSpec& load) {
  std::vector<Channel> channels;
  for (const Domain& domain : policy.domains) {
    channels.insert(channels.end(), domain.channels.begin(), domain.channels.end());
  }
  channels.insert(channels.end(), policy.channels.begin(), policy.channels.end());
  const auto best =
      std::max_element(channels.begin(), channels.end(), [&](const Channel& a, const Channel& b) {
        return suitability(a, load) < suitability(b, load);
      });
  if (best != channels.end() && suitability(*best, load) > 0) return *best;
  throw admin::invalid_option(
      fmt::format("load {}: the policy has no channel{} with `protocol: ows`{}", load.name,
                  load.channel.empty() ? "" : " '" + load.channel + "'",
                  load.kind == LoadKind::wms_export
                      ? ""
                      : ", or with {z} and whichever of {layers} and {scale} the load needs"));
}

std::string url_list(const std::vector<std::string>& names) {
  return absl::StrJoin(names, ",", [](std::string* list, const std::string& name) {
    *list += detail::percent_encode_but(name, "-_.:");
  });
}

std::string quadkey_of(const TileBlock& tile) {
  std::string key;
  for (int bit = tile.z - 1; bit >= 0; --bit) {
    key += static_cast<char>('0' + (tile.x >> bit & 1) + 2 * (tile.y >> bit & 1));
  }
  return key.empty() ? "0" : key;  // Quadkeys begin at zoom 1.
}

}  // namespace

LoadChannel::LoadChannel(const PolicyDefinition& policy, LoadSpec load)
    : load_(std::move(load)),
      channel_(channel_for(policy, load_)),
      layers_(load_.layers.empty() ? "map" : url_list(load_.layers)) {
  channel_.url_path = absl::StrReplaceAll(channel_.url_path, {{"**", "maps"}});
  channel_.host = absl::StrReplaceAll(channel_.host, {{"*", "a"}});
}

RecordedRequest LoadChannel::request(const TileBlock& block) const {
  RecordedRequest request;
  request.load = load_.name;
  request.consumer = load_.consumer;
  request.target = filled_template(block);
  if (channel_.protocol == Protocol::ows) {
    request.target += absl::StrContains(request.target, '?') ? '&' : '?';
    request.target += get_map_query(block);
  }
  if (!channel_.host.empty()) request.headers.emplace_back("host", channel_.host);
  return request;
}

std::string LoadChannel::filled_template(const TileBlock& block) const {
  std::string target;
  for (std::string_view rest = detail::trim(channel_.url_path); !rest.empty();) {
    target += detail::take_until(rest, '{');
    if (!rest.empty()) target += placeholder(detail::take_until(rest, '}'), block);
  }
  return target;
}

std::string LoadChannel::placeholder(std::string_view name, const TileBlock& block) const {
  std::string_view notation = name;
  name = detail::take_until(notation, ':');
  const auto number = [notation](std::int64_t value) {
    return notation == "hex" ? fmt::format("{:x}", value) : std::to_string(value);
  };
  if (name == "z") return number(block.z);
  if (name == "x") return number(block.x);
  if (name == "y") return number(block.y);
  if (name == "-y") return number((std::int64_t{1} << block.z) - 1 - block.y);
  if (name == "quadkey") return quadkey_of(block);
  if (name == "scale") return load_.scale == 1 ? "" : fmt::format("@{}x", load_.scale);
  if (name == "layers") return layers_;
  return name == "format" ? "png" : "any";
}

std::string LoadChannel::get_map_query(const TileBlock& block) const {
  constexpr double kHalfWorld = 180 * detail::kMetresPerDegree;
  const auto metres = [&](std::int64_t tiles) {
    return std::ldexp(2 * kHalfWorld, -block.z) * static_cast<double>(tiles);
  };
  const auto pixels = [&](std::int64_t tiles) {
    return std::llround(256 * load_.scale * static_cast<double>(tiles));
  };
  return fmt::format(
      "SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS={}&STYLES=&CRS=EPSG:3857"
      "&BBOX={:.4f},{:.4f},{:.4f},{:.4f}&WIDTH={}&HEIGHT={}&FORMAT=image/png",
      layers_, metres(block.x) - kHalfWorld, kHalfWorld - metres(block.y + block.rows),
      metres(block.x + block.columns) - kHalfWorld, kHalfWorld - metres(block.y),
      pixels(block.columns), pixels(block.rows));
}

}  // namespace tilegate::analysis
