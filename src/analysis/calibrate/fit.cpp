#include "analysis/calibrate/fit.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/calibrate/time_model.hpp"

namespace tilegate::analysis {
namespace {

constexpr int kStepsForPaces = 300;
constexpr int kStepsForFixedTimes = 60;
constexpr int kStepsForEachGrid = 20;
constexpr std::size_t kFewestForGrids = 200;
constexpr std::size_t kMostOwnGrids = 12;

/// How much there is to a model. Each part includes those before it.
struct Detail {
  bool has_fixed_times = false;
  std::size_t grids = 0;
  std::size_t side = 0;
};

/// Fits ever finer grids, up to `detail.side`, for as long as `goes_on(model)`.
template <typename GoesOn>
void fit_finer_grids(TimeModel& model, const Observations& seen, const Detail& detail,
                     GoesOn goes_on) {
  const std::optional<LocationFit> coarse = LocationFit::around(seen);
  if (!coarse || coarse->side() > detail.side) return;
  model.grids.assign(detail.grids, *coarse);
  while (true) {
    model.fit(seen, kStepsForEachGrid);
    if (!goes_on(model) || 2 * model.grids[0].side() > detail.side) return;
    for (LocationFit& grid : model.grids) grid.refine();
  }
}

TimeModel fitted_model(const Observations& seen, const Detail& detail) {
  TimeModel model(seen);
  if (detail.has_fixed_times) model.add_fixed_times(seen);
  model.fit(seen, detail.has_fixed_times ? kStepsForFixedTimes : kStepsForPaces);
  if (detail.grids > 0) fit_finer_grids(model, seen, detail, [](const TimeModel&) { return true; });
  return model;
}

/// A part is added only if it clearly helps to predict observations that it was not fitted to.
Detail worthwhile_detail(const Observations& seen, std::size_t grid_size) {
  const Observations kept = seen.part(false);
  const Observations held_out = seen.part(true);
  Detail best;
  if (held_out.rows.size() < 10) return best;
  double least = fitted_model(kept, best).error(held_out);
  const auto consider = [&](const TimeModel& model, const Detail& detail) {
    const double error = model.error(held_out);
    if (error > 0.98 * least - 0.002) return false;
    least = error;
    best = detail;
    return true;
  };
  const TimeModel without_grids = fitted_model(kept, {true});
  consider(without_grids, {true});
  if (kept.rows.size() < kFewestForGrids) return best;

  const std::size_t layers = seen.layers.size();
  for (const std::size_t grids :
       {std::size_t{1}, layers > 1 && layers <= kMostOwnGrids ? layers : 0}) {
    if (grids == 0) continue;
    TimeModel model = without_grids;
    double before = HUGE_VAL;
    fit_finer_grids(model, kept, {true, grids, grid_size}, [&](const TimeModel& finer) {
      consider(finer, {true, grids, finer.grids[0].side()});
      const double error = finer.error(held_out);
      return error < 1.02 * std::exchange(before, error);
    });
  }
  return best;
}

}  // namespace

std::vector<int> LayerFit::sparse_zooms(std::uint64_t enough) const {
  std::vector<int> thin;
  if (levels.empty()) return thin;
  for (int zoom = levels.begin()->first; zoom <= levels.rbegin()->first; ++zoom) {
    const auto level = levels.find(zoom);
    if (level == levels.end() || level->second.requests < enough) thin.push_back(zoom);
  }
  return thin;
}

std::map<int, double> LayerFit::table(std::uint64_t enough) const {
  constexpr double kShortest = 1e-4;  // Logs round to a millisecond, and no tile is free.
  std::map<int, double> seconds;
  for (const auto& [zoom, level] : levels) {
    if (level.requests < enough) continue;
    const double here = std::max(level.seconds, kShortest);
    if (!seconds.empty()) {
      const auto [from, there] = *seconds.rbegin();
      for (int between = from + 1; between < zoom; ++between) {
        const double way = static_cast<double>(between - from) / (zoom - from);
        seconds[between] = there * std::pow(here / there, way);
      }
    }
    seconds[zoom] = here;
  }
  return seconds;
}

DomainFit fit_domain(const DomainTimes& times, const CostSettings& present,
                     std::optional<std::size_t> grid_size) {
  const Observations seen(times, present);
  const TimeModel model =
      fitted_model(seen, grid_size ? worthwhile_detail(seen, *grid_size) : Detail{});
  DomainFit fit;
  fit.fixed_seconds = model.fixed;
  if (model.grids.size() == 1) fit.by_location = model.grids[0].grid();
  for (const Observation& row : seen.rows) fit.total_seconds += row.requests * model.predict(row);
  for (std::size_t i = 0; i < seen.layers.size(); ++i) {
    LayerFit& layer = fit.layers[seen.layers[i].name];
    layer.seen_alone = seen.layers[i].seen_alone;
    layer.fixed_seconds = model.layer_fixed[i];
    layer.features_per_km2 = model.features_per_km2[i];
    if (model.grids.size() > 1) layer.by_location = model.grids[i].grid();
  }
  for (std::size_t i = 0; i < seen.paces.size(); ++i) {
    const Observations::Pace& pace = seen.paces[i];
    LayerFit& layer = fit.layers[seen.layers[pace.layer].name];
    LayerFit::Level& level = pace.zoom == kFeatureQuery ? layer.feature : layer.levels[pace.zoom];
    level = LayerFit::Level{pace.requests, model.paces[i]};
  }
  return fit;
}

}  // namespace tilegate::analysis
