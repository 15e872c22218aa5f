#include "analysis/calibrate/samples.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "policy/yaml_text.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/cost/detail/request_zoom.hpp"

namespace tilegate::analysis {
namespace {

constexpr std::size_t kMostSamples = 40'000;
// Clients choose the names of layers, and a WMS answers an unknown one with status 200.
constexpr std::size_t kMostRenderKinds = 20'000;
constexpr std::size_t kMostLayersOfKind = 100;

/// Whether it could be a key of the policy's `layers` that stands for itself alone.
bool is_plain_layer(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameSize &&
         !detail::is_named(name, {"all", "*", "<<"}) &&
         std::none_of(name.begin(), name.end(), absl::ascii_iscntrl) && policy_file::is_utf8(name);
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
  const MapRequest& asked = quote.request;
  const bool is_query = asked.kind == RequestKind::features && !asked.hits_only && !asked.join;
  if (!(zoom || is_query) || !quote.price || asked.repetitions > 1)
    return "for no tile, map or features";
  if (!names_its_layers(quote.request)) return "that do not name their layers one by one";

  RenderKind kind = {quote.channel, {}, is_query ? kFeatureQuery : *zoom};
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

  RenderTimes::Sample sample = {asked, *response->seconds};
  sample.request.layers.clear();
  keep(times, std::move(sample));
  return {};
}

void TimeSamples::keep(RenderTimes& times, RenderTimes::Sample sample) {
  if (times.samples.size() >= most_of_kind_) {
    const std::uint64_t place = engine_() % times.requests;
    if (place < times.samples.size()) times.samples[place] = std::move(sample);
    return;
  }
  // In a random place, so that any part of the samples is a uniform sample too.
  times.samples.push_back(std::move(sample));
  std::swap(times.samples.back(), times.samples[engine_() % times.samples.size()]);
  if (++samples_ < kMostSamples) return;
  most_of_kind_ = std::max<std::size_t>(most_of_kind_ / 2, 1);
  samples_ = 0;
  for (auto& domain : domains_) {
    for (auto& kind : domain.second) {
      std::vector<RenderTimes::Sample>& samples = kind.second.samples;
      samples.resize(std::min(samples.size(), most_of_kind_));
      samples.shrink_to_fit();
      samples_ += samples.size();
    }
  }
}

SplitTimes split(const DomainTimes& times) {
  SplitTimes parts;
  std::size_t number = 0;
  for (const auto& [kind, all] : times) {
    for (const RenderTimes::Sample& sample : all.samples) {
      (++number % 5 == 0 ? parts.held_out : parts.kept)[kind].samples.push_back(sample);
    }
    for (DomainTimes* part : {&parts.kept, &parts.held_out}) {
      const auto own = part->find(kind);
      if (own == part->end()) continue;
      own->second.requests = all.requests * own->second.samples.size() / all.samples.size();
    }
  }
  return parts;
}

std::uint64_t requests_in(const DomainTimes& times) {
  std::uint64_t requests = 0;
  for (const auto& entry : times) requests += entry.second.requests;
  return requests;
}

}  // namespace tilegate::analysis
