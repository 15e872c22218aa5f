#include "analysis/calibrate/fit.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace tilegate::analysis {
namespace {

/// That the times of some layers at one zoom add up to `seconds` a tile, as seen over `tiles`.
struct Observation {
  std::vector<std::size_t> unknowns;
  double tiles = 0;
  double seconds = 0;
};

/// A mean, since it is the sum of work that a server must carry. But the slowest twentieth counts
/// as no slower than the rest, or one stall would set the price.
Observation observe_times(const RenderTimes& times) {
  std::vector<double> paces;
  paces.reserve(times.samples.size());
  for (const auto& sample : times.samples) paces.push_back(sample.seconds / sample.tiles);
  std::sort(paces.begin(), paces.end());
  const double slowest = paces[paces.size() - 1 - (paces.size() + 15) / 20];

  double tiles = 0;
  double seconds = 0;
  for (const auto& sample : times.samples) {
    tiles += sample.tiles;
    seconds += std::min(sample.seconds, slowest * sample.tiles);
  }
  return {{}, tiles * times.weight(), seconds / tiles};
}

/// Shares each observed time among its layers in proportion to their estimates, and estimates again
/// from the shares, until that settles. No time goes negative, their sum is kept, and layers that
/// are never apart get equal parts.
std::vector<double> share_out(const std::vector<Observation>& observations, std::size_t unknowns) {
  constexpr int kRounds = 300;
  std::vector<double> estimates(unknowns, 1);
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> seconds(unknowns, 0);
    std::vector<double> tiles(unknowns, 0);
    for (const Observation& seen : observations) {
      double sum = 0;
      for (const std::size_t i : seen.unknowns) sum += estimates[i];
      for (const std::size_t i : seen.unknowns) {
        tiles[i] += seen.tiles;
        if (sum > 0) seconds[i] += seen.tiles * seen.seconds * estimates[i] / sum;
      }
    }
    for (std::size_t i = 0; i < unknowns; ++i) estimates[i] = seconds[i] / tiles[i];
  }
  return estimates;
}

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

}  // namespace

std::vector<int> LayerFit::sparse_zooms(std::uint64_t enough) const {
  std::vector<int> thin;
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

LayerFits fit_layers(const DomainTimes& times, const detail::LayerCosts& listed) {
  const auto groups = detail::open_groups(listed);
  LayerFits fits;
  std::map<LayerFit::Level*, std::size_t> unknowns;
  std::vector<Observation> observations;
  for (const auto& [kind, measured] : times) {
    Observation& seen = observations.emplace_back(observe_times(measured));
    const std::vector<std::string> layers = drawn_layers(kind, groups);
    for (const std::string& layer : layers) {
      LayerFit& fit = fits[layer];
      fit.seen_alone = fit.seen_alone || layers.size() == 1;
      LayerFit::Level& level = fit.levels[kind.zoom];
      level.requests += measured.requests;
      seen.unknowns.push_back(unknowns.emplace(&level, unknowns.size()).first->second);
    }
  }
  const std::vector<double> seconds = share_out(observations, unknowns.size());
  for (const auto& [level, index] : unknowns) level->seconds = seconds[index];
  return fits;
}

double fitted_seconds(const DomainTimes& times) {
  double seconds = 0;
  for (const auto& entry : times) {
    const Observation seen = observe_times(entry.second);
    seconds += seen.tiles * seen.seconds;
  }
  return seconds;
}

}  // namespace tilegate::analysis
