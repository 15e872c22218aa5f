#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "policy/advice.hpp"
#include "policy/value.hpp"
#include "tilegate/policy/detail/routes.hpp"

namespace tilegate::policy_file {
namespace {

/// What other programs' templates call a zoom, in lower case.
constexpr std::array<std::string_view, 10> kZoomNames = {
    "z",   "zoom",       "zoomlevel",   "zoom_level", "level",
    "lod", "tilematrix", "tile_matrix", "matrix",     "quadkey"};

bool looks_tiled(std::string_view url_path) {
  const std::string path = folded(url_path);
  const auto holds = [&](std::string_view name) {
    return path.find(fmt::format("{{{}}}", name)) != path.npos;
  };
  return std::any_of(kZoomNames.begin(), kZoomNames.end(), holds) ||
         (holds("x") && (holds("y") || holds("-y"))) || holds("tilerow") ||
         (holds("row") && holds("col"));
}

void advise_on_zoom(const Channel& channel, Report& report) {
  if (channel.free || channel.protocol != Protocol::path_template) return;
  if (channel.kind.value_or(RequestKind::tile) != RequestKind::tile) return;
  detail::UrlTemplate url;
  if (url.parse(detail::trim(channel.url_path)) || url.has(detail::Placeholder::z) ||
      url.has(detail::Placeholder::quadkey) || !looks_tiled(channel.url_path)) {
    return;
  }
  report.warning(
      channel.origin,
      fmt::format("channel {} reads no zoom, so all its tiles cost the same", quote(channel.name)),
      "write the zoom as `{z}`, the column as `{x}` and the row as `{y}`, in lower case; if these "
      "are no tiles, give it `kind: other`");
}

void advise_on_measures(const Channel& channel, Report& report) {
  if (channel.free || channel.protocol != Protocol::path_template) return;
  const RequestKind kind = channel.kind.value_or(RequestKind::map);
  if (kind == RequestKind::metadata || kind == RequestKind::write || kind == RequestKind::other) {
    return;
  }
  std::vector<std::string> advised;
  for (const std::string_view measure : {"width:px", "height:px", "size:px", "bbox:degrees"}) {
    const std::string plain = fmt::format("{{{}}}", measure.substr(0, measure.find(':')));
    if (channel.url_path.find(plain) != std::string::npos) {
      advised.push_back(fmt::format("`{}` as `{{{}}}`", plain, measure));
    }
  }
  if (advised.empty()) return;
  report.warning(channel.origin,
                 fmt::format("channel {} ignores a size or a box, so large and small images cost "
                             "the same",
                             quote(channel.name)),
                 fmt::format("write {}; to keep ignoring it, give the placeholder another name",
                             fmt::join(advised, ", ")));
}

/// Finds what takes a channel's requests by routing its template as if it were a path: a
/// placeholder's name then matches only what takes any text.
class EarlierChannels {
 public:
  void add(const Channel& channel) {
    const bool needs_parameters = channel.url_path.find('?') != std::string::npos;
    if (!needs_parameters && !routes_.add(channel, channels_.size())) channels_.push_back(&channel);
  }

  /// Null unless they take all its requests; then one that takes some.
  const Channel* shadow(const Channel& channel) const {
    constexpr std::size_t kLongestRest = 16;
    std::string_view text = detail::trim(channel.url_path);
    detail::Segments path;
    detail::split_path(detail::take_until(text, '?'), path);
    const auto rest = std::find(path.begin(), path.end(), "**");
    if (rest == path.end()) return taker_of(channel, path);

    const auto rest_at = rest - path.begin();
    path.erase(rest);
    const Channel* taker = taker_of(channel, path);
    for (std::size_t i = 0; taker != nullptr && i < kLongestRest; ++i) {
      path.insert(path.begin() + rest_at, "**");
      taker = taker_of(channel, path);
    }
    return taker;
  }

 private:
  struct NoParameter {
    std::string_view name;
    std::string_view value;
  };

  const Channel* taker_of(const Channel& channel, const detail::Segments& path) const {
    const auto find = [&](std::string_view method) -> const Channel* {
      detail::RouteMatch match;
      routes_.find({method, channel.host, path}, std::array<NoParameter, 0>{}, match);
      return match.route != nullptr ? channels_[match.route->channel] : nullptr;
    };
    if (channel.methods.empty()) return find("");
    const bool all_taken = std::all_of(channel.methods.begin(), channel.methods.end(), find);
    return all_taken ? find(channel.methods.front()) : nullptr;
  }

  detail::Routes routes_;
  std::vector<const Channel*> channels_;
};

}  // namespace

void advise_on_channels(const PolicyDefinition& policy, Report& report) {
  EarlierChannels earlier;
  const auto advise_on_each = [&](const std::vector<Channel>& channels, bool priced) {
    for (const Channel& channel : channels) {
      if (priced) advise_on_zoom(channel, report);
      if (priced) advise_on_measures(channel, report);
      if (const Channel* taker = earlier.shadow(channel)) {
        report.warning(channel.origin,
                       fmt::format("no request reaches channel {}, for channel {} comes first",
                                   quote(channel.name), quote(taker->name)),
                       "the first channel that matches is used, in whichever domain, so put the "
                       "narrower one first");
      }
      earlier.add(channel);
    }
  };
  // Without a `cost` or a domain of their own, top-level channels only count requests.
  bool default_is_priced = policy.defaults.cost.has_value();
  for (const Domain& domain : policy.domains) {
    advise_on_each(domain.channels, /*priced=*/true);
    default_is_priced = default_is_priced || domain.name == detail::kDefaultDomain;
  }
  advise_on_each(policy.channels, default_is_priced);
}

}  // namespace tilegate::policy_file
