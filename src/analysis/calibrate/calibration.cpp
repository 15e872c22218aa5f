#include "analysis/calibrate/calibration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "admin/text.hpp"
#include "tilegate/cost/standard_cost_model.hpp"
#include "tilegate/policy/detail/compiled.hpp"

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
    for (const RenderTimes::Sample& sample : measured.samples) {
      MapRequest request = sample.request;
      request.layers.assign(kind.layers.begin(), kind.layers.end());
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
  double close = 0;
  for (const PricedTime& each : priced) {
    const double miss = each.seconds - each.price * unit;
    misses += each.requests * std::abs(miss);
    if (miss <= each.seconds / 2 && -miss <= each.seconds) close += each.requests;
    squared_misses += each.requests * miss * miss;
    variance += each.requests * std::pow(each.seconds - total.seconds / total.requests, 2);
  }
  Accuracy accuracy = {name, total.seconds > 0 ? misses / total.seconds : 0, std::nullopt,
                       close / total.requests};
  if (variance > 1e-15 * total.requests) accuracy.r2 = 1 - squared_misses / variance;
  return accuracy;
}

Assessment assess(const DomainTimes& times, const CostModel& fitted, const CostModel& present) {
  Assessment assessment;
  assessment.requests = requests_in(times);
  assessment.pricings = {accuracy_of("fitted", fitted, times),
                         accuracy_of("policy", present, times),
                         accuracy_of("default", StandardCostModel(), times),
                         accuracy_of("flat", detail::PerRequestCost(), times)};
  return assessment;
}

double to_digits(double exact, int digits) {
  return *admin::parse_number<double>(
      fmt::format("{:.{}g}", std::min(exact, static_cast<double>(kMaxUnits)), digits));
}

/// To three digits, and without the entries that repeat the one before.
ZoomWeights weights_of(const std::map<int, double>& seconds, double unit_seconds) {
  ZoomWeights weights;
  for (const auto& [zoom, time] : seconds) {
    const double weight = to_digits(time / unit_seconds, 3);
    if (weights.empty() || weights.rbegin()->second != weight) weights[zoom] = weight;
  }
  return weights;
}

/// What was not fitted must still replace what the policy has.
std::shared_ptr<const LocationWeights> grid_of(std::optional<LocationWeights> grid,
                                               bool replaces_one) {
  if (!grid && !replaces_one) return nullptr;
  if (!grid) grid = LocationWeights{std::string(detail::kLatLon), {-180, -90, 180, 90}, {{1}}};
  grid->outside = to_digits(grid->outside, 2);
  for (std::vector<double>& row : grid->weights) {
    for (double& weight : row) weight = to_digits(weight, 2);
  }
  return std::make_shared<LocationWeights>(*std::move(grid));
}

std::optional<double> fixed_of(double units, bool replaces_one) {
  constexpr double kLeastThatMatters = 0.05;
  if (units >= kLeastThatMatters) return to_digits(units, 3);
  return replaces_one ? std::optional(0.0) : std::nullopt;
}

CostSettings own_cost_block(const PolicyDefinition& policy, const std::string& name) {
  for (const Domain& domain : policy.domains) {
    if (domain.name == name) return domain.settings.cost.value_or(CostSettings{});
  }
  return policy.defaults.cost.value_or(CostSettings{});
}

/// Returns whether the layer has enough samples for any of it.
bool set_tariff(const LayerFit& fit, double unit_seconds, std::uint64_t enough, Tariff& tariff) {
  const std::map<int, double> seconds = fit.table(enough);
  if (!seconds.empty()) tariff.zoom_weights = weights_of(seconds, unit_seconds);
  const bool has_features = fit.feature.requests >= enough && fit.feature.seconds > 0;
  if (has_features) {
    tariff.features_per_unit = to_digits(unit_seconds / fit.feature.seconds, 3);
    tariff.features_per_km2 = to_digits(fit.features_per_km2, 2);
  }
  return has_features || !seconds.empty();
}

/// The keys to lay over `present`, a domain's settings with an entry for each member of a group.
/// None if nothing has enough samples.
std::optional<CostSettings> fitted_settings(const DomainFit& fit, const CostSettings& present,
                                            double unit_seconds, std::uint64_t enough) {
  const auto unlisted = present.layers.find(std::string(detail::kUnlistedLayers));
  CostSettings fitted;
  fitted.fixed = fixed_of(fit.fixed_seconds / unit_seconds, present.fixed.has_value());
  fitted.by_location = grid_of(fit.by_location, present.by_location != nullptr);
  bool has_any = false;
  for (const auto& [name, own] : fit.layers) {
    if (name.empty()) {
      has_any |= set_tariff(own, unit_seconds, enough, fitted);
      if (own.by_location) fitted.by_location = grid_of(own.by_location, true);
      continue;
    }
    // A layer keeps its other keys. It is listed even if it is too rare to be fitted, or it would
    // cost as much as all the others.
    LayerCost layer;
    const auto listed = present.layers.find(name);
    if (listed == present.layers.end() && unlisted != present.layers.end() &&
        !unlisted->second.members) {
      layer = unlisted->second;
    }
    const LayerCost& before = listed != present.layers.end() ? listed->second : layer;
    const double unit = unit_seconds * (before.factor > 0.0 ? *before.factor : 1);
    if (set_tariff(own, unit, enough, layer)) {
      has_any = true;
      layer.fixed = fixed_of(own.fixed_seconds / unit, before.fixed.has_value());
      const bool replaces_grid = before.by_location != nullptr;
      layer.by_location = grid_of(
          replaces_grid && !own.by_location ? fit.by_location : own.by_location, replaces_grid);
    }
    fitted.layers[name] = layer;
  }
  return has_any ? std::optional(std::move(fitted)) : std::nullopt;
}

bool rounds_up(const DomainFit& fit, double unit_seconds, std::uint64_t enough) {
  return std::any_of(fit.layers.begin(), fit.layers.end(), [&](const auto& layer) {
    const std::map<int, double> seconds = layer.second.table(enough);
    return std::any_of(seconds.begin(), seconds.end(), [&](const auto& level) {
      return fit.fixed_seconds + layer.second.fixed_seconds + level.second < unit_seconds / 2;
    });
  });
}

}  // namespace

std::optional<Calibration> calibrate_domain(const CalibrationOptions& options, const Policy& policy,
                                            const std::string& domain, const DomainTimes& times,
                                            const DomainTimes* validation) {
  const detail::Pricing& pricing = policy.compiled().find_domain(domain)->pricing(nullptr);
  const PricedTime total = sum_of(priced_times(times, *pricing.model));
  if (total.seconds <= 0) return std::nullopt;
  CostSettings present = pricing.settings;
  detail::list_members(present.layers);

  const DomainFit fit = fit_domain(times, present, options.grid_size);
  Calibration calibration;
  calibration.domain = domain;
  calibration.layers = fit.layers;
  const double unit = calibration.unit_seconds =
      options.unit_ms > 0 ? options.unit_ms / 1000 : fit.total_seconds / std::max(total.price, 1.0);
  const std::optional<CostSettings> fitted =
      fitted_settings(fit, present, unit, options.min_samples);
  if (!fitted) return std::nullopt;
  calibration.cost = detail::merge(own_cost_block(policy.definition(), domain), *fitted);
  calibration.rounds_up = rounds_up(fit, unit, options.min_samples);
  calibration.is_thin = requests_in(times) < kFewestReliable;

  std::map<std::string, DomainTimes> by_channel;
  for (const auto& entry : times) by_channel[entry.first.channel].insert(entry);
  for (const auto& [channel, own] : by_channel)
    calibration.channels[channel] = fit_domain(own, present).layers;

  const auto assess_on = [&](const DomainTimes& requests, const CostSettings& settings) {
    return assess(requests, StandardCostModel(detail::merge(pricing.settings, settings)),
                  *pricing.model);
  };
  calibration.fit = assess_on(times, *fitted);
  if (validation != nullptr) calibration.validation = assess_on(*validation, *fitted);
  constexpr std::uint64_t kFewestHeldOut = 20;
  const SplitTimes parts = split(times);
  if (requests_in(parts.held_out) < kFewestHeldOut) return calibration;
  if (const auto without =
          fitted_settings(fit_domain(parts.kept, present, options.grid_size), present, unit,
                          std::max<std::uint64_t>(options.min_samples * 4 / 5, 1))) {
    calibration.held_out = assess_on(parts.held_out, *without);
  }
  return calibration;
}

}  // namespace tilegate::analysis
