#include "analysis/calibrate/observations.hpp"

#include <algorithm>

#include "analysis/simulate/zoom_profile.hpp"
#include "tilegate/cost/detail/merge.hpp"

namespace tilegate::analysis {
namespace {

std::vector<std::string> drawn_layers(const RenderKind& kind,
                                      const std::map<std::string, detail::LayerShares>& groups) {
  if (kind.layers.empty()) return {""};
  std::vector<std::string> drawn;
  for (const std::string& name : kind.layers) {
    const auto group = groups.find(name);
    if (group == groups.end()) {
      drawn.push_back(name);
    } else {
      for (const auto& member : group->second) drawn.push_back(member.first);
    }
  }
  return drawn;
}

Footprint likeliest_ground(const MapRequest& request) {
  const std::vector<Footprint>& footprints = request.region.footprints;
  return footprints.empty() ? Footprint{HUGE_VAL, HUGE_VAL} : footprints.front();
}

detail::Place place_of(const MapRequest& request) {
  if (request.kind == RequestKind::tile) return detail::Place::of(request.tile);
  return detail::Place::of(likeliest_ground(request), request.region.crs);
}

std::string commonest_crs(const DomainTimes& times) {
  std::map<std::string_view, double> requests = {{detail::kLatLon, 0}};
  for (const auto& entry : times) {
    for (const RenderTimes::Sample& sample : entry.second.samples) {
      const detail::Place place = place_of(sample.request);
      if (place.bounds) requests[detail::kLatLon] += entry.second.weight();
      if (place.box && !place.crs.empty()) requests[place.crs] += entry.second.weight();
    }
  }
  return std::string(
      std::max_element(requests.begin(), requests.end(), [](const auto& a, const auto& b) {
        return a.second < b.second;
      })->first);
}

std::optional<Box> box_in(const std::string& crs, const MapRequest& request) {
  const detail::Place place = place_of(request);
  if (const auto& box = place.bounds; box && crs == detail::kLatLon && box->west <= box->east) {
    return Box{box->west, box->south, box->east, box->north};
  }
  if (!place.box || place.crs != crs || !std::isfinite(place.box->max_x - place.box->min_x))
    return std::nullopt;
  return detail::sorted(*place.box);
}

/// The settings of a layer, which need not be listed.
LayerCost settings_of(const CostSettings& full, const std::string& layer) {
  for (const std::string& name : {layer, std::string(detail::kUnlistedLayers)}) {
    const auto found = full.layers.find(name);
    if (found != full.layers.end() && !found->second.members) return found->second;
  }
  LayerCost unlisted;
  static_cast<Tariff&>(unlisted) = full;
  return unlisted;
}

}  // namespace

Observations::Observations(const DomainTimes& times, const CostSettings& present)
    : crs(commonest_crs(times)) {
  const CostSettings full = detail::with_defaults(present);
  const auto groups = detail::open_groups(full.layers);
  std::map<std::string, std::size_t> layer_numbers;
  std::map<std::pair<std::size_t, int>, std::size_t> pace_numbers;
  for (const auto& [kind, measured] : times) {
    const std::size_t first = rows.size();
    for (const RenderTimes::Sample& sample : measured.samples) {
      rows.push_back({sample.seconds, measured.weight(), first, box_in(crs, sample.request), {}});
    }
    const std::vector<std::string> drawn = drawn_layers(kind, groups);
    for (const std::string& name : drawn) {
      const LayerCost settings = settings_of(full, name);
      const std::size_t layer = layer_numbers.emplace(name, layers.size()).first->second;
      if (layer == layers.size()) layers.push_back({name, *settings.features_per_km2});
      layers[layer].seen_alone = layers[layer].seen_alone || drawn.size() == 1;
      const std::size_t pace =
          pace_numbers.emplace(std::pair(layer, kind.zoom), paces.size()).first->second;
      if (pace == paces.size()) paces.push_back({layer, kind.zoom});
      paces[pace].requests += measured.requests;

      const detail::LayerRate rate(settings, nullptr);
      for (std::size_t i = 0; i < measured.samples.size(); ++i) {
        const MapRequest& request = measured.samples[i].request;
        rows[first + i].terms.push_back(
            kind.zoom == kFeatureQuery ? Term{layer, pace, rate.km2(likeliest_ground(request)),
                                              rate.most_features(request)}
                                       : Term{layer, pace, std::max(size_in_tiles(request), 1.0)});
      }
    }
  }
}

Observations Observations::part(bool held_out) const {
  Observations some = *this;
  some.rows.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if ((i % 5 == 2) == held_out) some.rows.push_back(rows[i]);
  }
  return some;
}

}  // namespace tilegate::analysis
