#include "analysis/calibrate/time_model.hpp"

#include <algorithm>
#include <cmath>

namespace tilegate::analysis {
namespace {

/// Logs round to a millisecond, and no request is free.
constexpr double kShortestTime = 1e-4;

/// One of a layer's feature queries, with all else that it takes held fixed.
struct FeatureQuery {
  double features(double density) const { return std::min(most, km2 * density); }

  double seconds;
  double rest;
  double km2;  // Weighted by its location.
  double most;
};

/// Sets the best `pace` for this density, and returns how unlikely the times then are.
double try_density(const std::vector<FeatureQuery>& queries, double density, double& pace) {
  double features = 0;
  double seconds = 0;
  for (const FeatureQuery& query : queries) {
    features += query.features(density);
    seconds += query.seconds;
  }
  if (features <= 0) return HUGE_VAL;
  pace = seconds / features;
  double loss = 0;
  for (int step = 0; step < 12; ++step) {
    Pull pull;
    loss = 0;
    for (const FeatureQuery& query : queries) {
      const double own = pace * query.features(density);
      const double predicted = std::max(query.rest + own, kShortestTime);
      pull.add({query.seconds / predicted, 1}, own / predicted);
      loss += query.seconds / predicted + std::log(predicted);
    }
    pace *= pull.measured / pull.predicted;
  }
  return loss / static_cast<double>(queries.size());
}

}  // namespace

TimeModel::TimeModel(const Observations& seen)
    : layer_fixed(seen.layers.size()), paces(seen.paces.size(), 1e-3) {
  for (const Observations::Layer& layer : seen.layers)
    features_per_km2.push_back(layer.features_per_km2);
}

void TimeModel::add_fixed_times(const Observations& seen) {
  std::vector<double> times;
  std::vector<std::size_t> uses(layer_fixed.size());
  for (const Observation& row : seen.rows) {
    times.push_back(row.seconds);
    for (const Term& term : row.terms) ++uses[term.layer];
  }
  std::sort(times.begin(), times.end());
  fixed = std::max(times[times.size() / 20] / 2, kShortestTime);
  for (std::size_t layer = 0; layer < uses.size(); ++layer) {
    const bool is_optional = uses[layer] < seen.rows.size() && !seen.layers[layer].name.empty();
    layer_fixed[layer] = is_optional ? fixed / 4 : 0;
  }
}

double TimeModel::amount(const Term& term, const Observation& row) const {
  const double here = grids.empty() ? 1 : grids[grid_of(term)].weight(row.box);
  return term.size * here * (term.most_features ? features_per_km2[term.layer] : 1);
}

double TimeModel::seconds(const Term& term, const Observation& row) const {
  return paces[term.pace] * std::min(amount(term, row), term.most_features.value_or(HUGE_VAL));
}

double TimeModel::predict(const Observation& row) const {
  double total = fixed;
  for (const Term& term : row.terms) total += layer_fixed[term.layer] + seconds(term, row);
  return std::max(total, kShortestTime / 100);
}

double TimeModel::error(const Observations& seen) const {
  double sum = 0;
  for (const Observation& row : seen.rows) {
    sum += std::abs(
        std::log(std::max(row.seconds, kShortestTime) / std::max(predict(row), kShortestTime)));
  }
  return sum / static_cast<double>(std::max<std::size_t>(seen.rows.size(), 1));
}

/// For each observation, its pull on an unknown that makes up one second of it.
std::vector<Pull> TimeModel::pulls(const Observations& seen) const {
  std::vector<Pull> all;
  std::vector<double> ratios;
  for (std::size_t first = 0, end = 0; first < seen.rows.size(); first = end) {
    ratios.clear();
    for (; end < seen.rows.size() && seen.rows[end].kind == seen.rows[first].kind; ++end) {
      const double predicted = predict(seen.rows[end]);
      ratios.push_back(seen.rows[end].seconds / predicted);
      all.push_back({ratios.back(), 1 / predicted});
    }
    // The slowest twentieth counts as no slower than the rest, or one stall would set the price.
    // A grid needs room to find the few places that really are slow.
    const auto slowest = ratios.end() - 1 - static_cast<std::ptrdiff_t>((ratios.size() + 15) / 20);
    std::nth_element(ratios.begin(), slowest, ratios.end());
    const double most = *slowest * (grids.empty() ? 1 : 3);
    for (std::size_t i = first; i < end; ++i)
      all[i].measured = std::min(all[i].measured, most) * all[i].predicted;
  }
  return all;
}

double TimeModel::fit_times(const Observations& seen) {
  Pull on_fixed;
  std::vector<Pull> on_layers(layer_fixed.size());
  std::vector<Pull> on_paces(paces.size());
  const std::vector<Pull> of_rows = pulls(seen);
  for (std::size_t i = 0; i < seen.rows.size(); ++i) {
    const Observation& row = seen.rows[i];
    on_fixed.add(of_rows[i], row.requests);
    for (const Term& term : row.terms) {
      on_layers[term.layer].add(of_rows[i], row.requests);
      on_paces[term.pace].add(of_rows[i], row.requests * seconds(term, row));
    }
  }
  double largest = 0;
  const auto move = [&largest](double& unknown, const Pull& pull) {
    if (unknown == 0 || pull.predicted <= 0) return;
    const double factor = pull.measured / pull.predicted;
    unknown *= factor;
    largest = std::max(largest, std::abs(factor - 1));
  };
  move(fixed, on_fixed);
  for (std::size_t i = 0; i < layer_fixed.size(); ++i) move(layer_fixed[i], on_layers[i]);
  for (std::size_t i = 0; i < paces.size(); ++i) move(paces[i], on_paces[i]);
  return largest;
}

void TimeModel::fit_grids(const Observations& seen) {
  const std::vector<Pull> of_rows = pulls(seen);
  for (std::size_t i = 0; i < seen.rows.size(); ++i) {
    const Observation& row = seen.rows[i];
    for (const Term& term : row.terms) {
      if (!row.box || (term.most_features && amount(term, row) > *term.most_features)) continue;
      Pull pull;
      pull.add(of_rows[i], paces[term.pace] * term.size *
                               (term.most_features ? features_per_km2[term.layer] : 1));
      grids[grid_of(term)].add(*row.box, pull);
    }
  }
  for (LocationFit& grid : grids) grid.update();
}

/// By trying each, since a query that reaches its limit says nothing of which way to go.
void TimeModel::fit_densities(const Observations& seen) {
  std::vector<std::vector<FeatureQuery>> queries(paces.size());
  for (const Observation& row : seen.rows) {
    for (const Term& term : row.terms) {
      if (!term.most_features) continue;
      const double here = grids.empty() ? 1 : grids[grid_of(term)].weight(row.box);
      queries[term.pace].push_back({std::max(row.seconds, kShortestTime),
                                    predict(row) - seconds(term, row), term.size * here,
                                    *term.most_features});
    }
  }
  for (std::size_t i = 0; i < paces.size(); ++i) {
    if (queries[i].empty()) continue;
    double& density = features_per_km2[seen.paces[i].layer];
    constexpr double kWorthwhile = 0.005;
    double least = try_density(queries[i], density, paces[i]) - kWorthwhile;
    for (int step = -18; step <= 18; ++step) {
      const double candidate = std::pow(10, step / 3.0);
      double pace = 0;
      const double loss = try_density(queries[i], candidate, pace);
      if (loss >= least) continue;
      least = loss;
      density = candidate;
      paces[i] = pace;
    }
  }
}

void TimeModel::fit(const Observations& seen, int most_steps) {
  for (int step = 0; step < most_steps; ++step) {
    if (step == 3 || step == 15) fit_densities(seen);
    if (!grids.empty()) fit_grids(seen);
    if (fit_times(seen) < 1e-5 && step >= 3 && grids.empty()) return;
  }
}

}  // namespace tilegate::analysis
