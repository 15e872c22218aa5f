#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/detail/layer_groups.hpp"
#include "tilegate/cost/detail/layer_rate.hpp"
#include "tilegate/cost/detail/names.hpp"

namespace tilegate::detail {

/// The policy's layers by the names that requests give them. Immutable; pricing allocates nothing.
class LayerTable {
 public:
  /// Needs `settings` as `with_defaults` leaves them.
  explicit LayerTable(const CostSettings& settings) {
    LayerCost unnamed;
    static_cast<Tariff&>(unnamed) = settings;
    rates_.emplace_back(unnamed);

    std::map<std::string_view, std::size_t> rate_of;
    Bundle listed;
    for (const auto& [name, layer] : settings.layers) {
      if (layer.members) continue;
      if (name != kUnlistedLayers) listed.push_back({rates_.size(), 1});
      rate_of[name] = rates_.size();
      rates_.emplace_back(layer);
    }
    if (!listed.empty()) everything_.push_back(listed);

    for (const auto& [name, shares] : open_groups(settings.layers)) {
      Bundle bundle;
      for (const auto& [layer, times] : shares) bundle.push_back({rate_of[layer], times});
      if (name == kUnlistedLayers) {
        unlisted_.push_back(bundle);
        everything_.push_back(bundle);
      } else {
        by_name_[name].push_back(bundle);
        by_bare_name_[std::string(without_prefix(name))].push_back(bundle);
      }
    }
    if (everything_.empty()) everything_.push_back({{kUnnamed, 1}});
    if (unlisted_.empty()) unlisted_ = everything_;
  }

  /// The sum over the request's layers. Sets `missing_fact` if it cannot be estimated.
  Amount cost(const MapRequest& request, std::string_view& missing_fact) const {
    const bool is_whole_map = request.kind == RequestKind::map && request.layers.empty();
    double times_everything = request.every_layer || is_whole_map ? 1 : 0;
    if (times_everything == 0 && request.layers.empty()) {
      return rates_[kUnnamed].cost(request, missing_fact);
    }
    // Names that stand for every layer are counted, so that many of them take no longer than one.
    double times_unlisted = 0;
    Amount total;
    for (const std::string_view name : request.layers) {
      const Meanings& meanings = find(name);
      if (&meanings == &unlisted_) {
        ++times_unlisted;
      } else if (&meanings == &everything_) {
        ++times_everything;
      } else {
        total += dearest(meanings, request, missing_fact);
      }
    }
    if (times_unlisted > 0) total += dearest(unlisted_, request, missing_fact) * times_unlisted;
    if (times_everything > 0) {
      total += dearest(everything_, request, missing_fact) * times_everything;
    }
    return total;
  }

 private:
  static constexpr std::size_t kUnnamed = 0;

  struct Share {
    std::size_t rate;
    double times;
  };
  /// Layers that are drawn together.
  using Bundle = std::vector<Share>;
  /// What a name may mean.
  using Meanings = std::vector<Bundle>;

  const Meanings& find(std::string_view name) const {
    if (by_name_.empty()) return unlisted_;
    if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
    if (equals_ignoring_case(name, "all")) return everything_;
    const auto bare = by_bare_name_.find(without_prefix(name));
    return bare != by_bare_name_.end() ? bare->second : unlisted_;
  }

  Amount dearest(const Meanings& meanings, const MapRequest& request,
                 std::string_view& missing_fact) const {
    Amount most;
    for (const Bundle& bundle : meanings) {
      Amount sum;
      for (const Share& share : bundle) {
        sum += rates_[share.rate].cost(request, missing_fact) * share.times;
      }
      most = dearer(most, sum);
    }
    return most;
  }

  std::vector<LayerRate> rates_;
  std::map<std::string, Meanings, CaselessOrder> by_name_;
  std::map<std::string, Meanings, CaselessOrder> by_bare_name_;
  Meanings everything_;
  Meanings unlisted_;
};

}  // namespace tilegate::detail
