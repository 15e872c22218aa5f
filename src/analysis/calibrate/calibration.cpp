#include "analysis/calibrate/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "admin/lookup.hpp"
#include "admin/text.hpp"
#include "tilegate/cost/standard_cost_model.hpp"

namespace tilegate::analysis {
namespace {

struct PricedTime {
  double requests = 0;
  double price = 0;
  double seconds = 0;
};

std::vector<PricedTime> priced_times(const DomainTimes& times, const CostModel& model) {
  std::vector<PricedTime> priced;
  for (const auto& [kind, measured] : times) {
    // A map costs what a tile of as many pixels does.
    MapRequest request(Tile{kind.zoom});
    request.layers.assign(kind.layers.begin(), kind.layers.end());
    for (const RenderTimes::Sample& sample : measured.samples) {
      request.tile.scale = std::sqrt(sample.tiles);
      const Units price = model.estimate(request).price.quota;
      priced.push_back({measured.weight(), static_cast<double>(price), sample.seconds});
    }
  }
  return priced;
}

PricedTime sum_of(const std::vector<PricedTime>& priced) {
  PricedTime sum;
  for (const PricedTime& each : priced) {
    sum.requests += each.requests;
    sum.price += each.requests * each.price;
    sum.seconds += each.requests * each.seconds;
  }
  return sum;
}

Accuracy accuracy_of(const char* name, const CostModel& model, const DomainTimes& times) {
  const std::vector<PricedTime> priced = priced_times(times, model);
  const PricedTime total = sum_of(priced);
  const double unit = total.price > 0 ? total.seconds / total.price : 0;
  double misses = 0;
  double squared_misses = 0;
  double variance = 0;
  for (const PricedTime& each : priced) {
    const double miss = each.seconds - each.price * unit;
    misses += each.requests * std::abs(miss);
    squared_misses += each.requests * miss * miss;
    variance += each.requests * std::pow(each.seconds - total.seconds / total.requests, 2);
  }
  Accuracy accuracy = {name, total.seconds > 0 ? misses / total.seconds : 0, std::nullopt};
  if (variance > 1e-15 * total.requests) accuracy.r2 = 1 - squared_misses / variance;
  return accuracy;
}

Assessment assess(const DomainTimes& times, const CostModel& fitted, const CostModel& present) {
  Assessment assessment;
  for (const auto& entry : times) assessment.requests += entry.second.requests;
  assessment.pricings = {accuracy_of("fitted", fitted, times),
                         accuracy_of("policy", present, times),
                         accuracy_of("default", StandardCostModel(), times),
                         accuracy_of("flat", detail::PerRequestCost(), times)};
  return assessment;
}

/// To three digits, and without the entries that repeat the one before.
ZoomWeights weights_of(const std::map<int, double>& seconds, double unit_seconds) {
  ZoomWeights weights;
  for (const auto& [zoom, time] : seconds) {
    const double exact = std::min(time / unit_seconds, static_cast<double>(kMaxUnits));
    const double weight = *admin::parse_number<double>(fmt::format("{:.3g}", exact));
    if (weights.empty() || weights.rbegin()->second != weight) weights[zoom] = weight;
  }
  return weights;
}

CostSettings own_cost_block(const PolicyDefinition& policy, const std::string& name) {
  for (const Domain& domain : policy.domains) {
    if (domain.name == name) return domain.settings.cost.value_or(CostSettings{});
  }
  return policy.defaults.cost.value_or(CostSettings{});
}

/// The keys to lay over `present`, a domain's settings with an entry for each member of a group.
CostSettings fitted_settings(Calibration& calibration, const CostSettings& present,
                             std::uint64_t enough) {
  const std::string unlisted(detail::kUnlistedLayers);
  CostSettings fitted;
  for (const auto& [name, fit] : calibration.layers) {
    const std::map<int, double> seconds = fit.table(enough);
    for (const auto& entry : seconds)
      calibration.rounds_up |= entry.second < calibration.unit_seconds / 2;
    if (seconds.empty()) continue;
    if (name.empty()) {
      fitted.zoom_weights = weights_of(seconds, calibration.unit_seconds);
      continue;
    }
    // A layer keeps its other keys, since they price its features too.
    LayerCost& layer = fitted.layers[name];
    const auto listed = present.layers.find(name);
    const auto model = present.layers.find(unlisted);
    if (listed == present.layers.end() && model != present.layers.end() && !model->second.members) {
      layer = model->second;
    }
    const double factor =
        (listed != present.layers.end() ? listed->second : layer).factor.value_or(1);
    layer.zoom_weights = weights_of(seconds, calibration.unit_seconds * (factor > 0 ? factor : 1));
  }
  // Listing the first layers would otherwise make every other cost all of them.
  if (present.layers.empty() && !fitted.layers.empty()) fitted.layers[unlisted].factor = 1;
  return fitted;
}

}  // namespace

std::optional<Calibration> calibrate_domain(const CalibrationOptions& options, const Policy& policy,
                                            const std::string& domain, const DomainTimes& times,
                                            const DomainTimes* validation) {
  const detail::Pricing& pricing = admin::find_domain(policy, domain)->pricing(nullptr);
  const double seconds = fitted_seconds(times);
  if (seconds <= 0) return std::nullopt;
  const double units = std::max(sum_of(priced_times(times, *pricing.model)).price, 1.0);

  CostSettings present = pricing.settings;
  detail::list_members(present.layers);
  Calibration calibration;
  calibration.domain = domain;
  calibration.layers = fit_layers(times, present.layers);
  calibration.unit_seconds = options.unit_ms > 0 ? options.unit_ms / 1000 : seconds / units;
  const CostSettings fitted = fitted_settings(calibration, present, options.min_samples);
  if (!fitted.zoom_weights && fitted.layers.empty()) return std::nullopt;
  calibration.cost = detail::merge(own_cost_block(policy.definition(), domain), fitted);

  std::map<std::string, DomainTimes> by_channel;
  for (const auto& entry : times) by_channel[entry.first.channel].insert(entry);
  for (const auto& [channel, own] : by_channel) {
    calibration.channels[channel] = fit_layers(own, present.layers);
  }
  const StandardCostModel model(detail::merge(pricing.settings, fitted));
  calibration.fit = assess(times, model, *pricing.model);
  if (validation != nullptr) calibration.validation = assess(*validation, model, *pricing.model);
  return calibration;
}

}  // namespace tilegate::analysis
