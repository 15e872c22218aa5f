#include "analysis/calibrate/samples.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "analysis/simulate/zoom_profile.hpp"
#include "policy/yaml_text.hpp"
#include "tilegate/cost/detail/merge.hpp"

namespace tilegate::analysis {
namespace {

constexpr std::size_t kMostSamplesOfKind = 1000;
// Clients choose the names of layers, and a WMS answers an unknown one with status 200.
constexpr std::size_t kMostRenderKinds = 20'000;
constexpr std::size_t kMostLayersOfKind = 100;

/// Whether it could be a key of the policy's `layers` that stands for itself alone.
bool is_plain_layer(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameSize &&
         !detail::is_named(name, {"all", "*", "<<"}) &&
         std::none_of(name.begin(), name.end(), absl::ascii_iscntrl) &&
         policy_file::is_utf8(std::string(name));
}

bool names_its_layers(const MapRequest& request) {
  return !request.every_layer && request.parts.empty() &&
         (request.kind == RequestKind::tile || !request.layers.empty()) &&
         request.layers.size() <= kMostLayersOfKind &&
         std::all_of(request.layers.begin(), request.layers.end(), is_plain_layer);
}

}  // namespace

TimeSamples::TimeSamples(const Sandbox& sandbox, std::string channel)
    : sandbox_(sandbox), channel_(std::move(channel)) {
  for (const detail::ResolvedDomain& domain : sandbox.policy().compiled().domains) {
    listed_layers_[std::string(domain.name)] =
        detail::with_defaults(domain.pricing(nullptr).settings).layers;
  }
}

void TimeSamples::add(const RecordedRequest& request) {
  if (const std::string_view reason = take(request); !reason.empty()) ++left_out_[reason];
}

std::string TimeSamples::spelling(const std::string& domain, std::string_view layer) const {
  const detail::LayerCosts& listed = listed_layers_.at(domain);
  const auto entry = detail::find_member(listed, std::string(layer));
  return entry != listed.end() ? entry->first : absl::AsciiStrToLower(detail::to_absl(layer));
}

std::string_view TimeSamples::take(const RecordedRequest& request) {
  const std::optional<LoggedResponse>& response = request.logged;
  if (response && response->status != 200) return "with a status other than 200";
  if (response && response->cache_hit) return "from a cache";
  if (!response || !response->seconds) return "with no response time";

  const http::Quote quote = sandbox_.filter().quote(request.view(fields_));
  if (quote.outcome == Outcome::no_route) return "on no channel";
  if (!channel_.empty() && quote.channel != channel_) return "on another channel";
  const std::optional<std::uint8_t> zoom = detail::zoom_of(quote.request);
  if (!zoom || !quote.price) return "for neither a tile nor a map";
  if (!names_its_layers(quote.request)) return "that do not name their layers one by one";

  RenderKind kind = {quote.channel, {}, *zoom};
  for (const std::string_view layer : quote.request.layers) {
    kind.layers.push_back(spelling(quote.domain, layer));
  }
  std::sort(kind.layers.begin(), kind.layers.end());
  if (kinds_ == kMostRenderKinds &&
      (domains_.count(quote.domain) == 0 || domains_[quote.domain].count(kind) == 0)) {
    return "past 20,000 combinations of channel, layers and zoom";
  }
  RenderTimes& times = domains_[quote.domain][std::move(kind)];
  if (++times.requests == 1) ++kinds_;

  const RenderTimes::Sample sample = {std::max(size_in_tiles(quote.request), 1.0),
                                      *response->seconds};
  if (times.samples.size() < kMostSamplesOfKind) {
    times.samples.push_back(sample);
  } else if (const std::uint64_t place = engine_() % times.requests; place < kMostSamplesOfKind) {
    times.samples[place] = sample;
  }
  return {};
}

}  // namespace tilegate::analysis
