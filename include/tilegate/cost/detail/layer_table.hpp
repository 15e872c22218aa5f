#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/cost/detail/layer_groups.hpp"
#include "tilegate/cost/detail/layer_rate.hpp"
#include "tilegate/cost/detail/names.hpp"

namespace tilegate::detail {

inline constexpr std::string_view kTooManyLayers =
    "the request's groups and queries come to too many layers to price: ask for fewer at a time";

/// What the parts of one estimate share.
struct EstimateState {
  std::string_view refusal;  ///< Why there can be no estimate.
  /// How often a formula was worked out, beyond once for each name and reading of its box.
  std::size_t extra_formulas = 0;
};

/// The policy's layers by the names that requests give them. Immutable; pricing allocates nothing.
///
/// A short request can name a large group many times. So a name is priced once however often it
/// stands, the layers of a group that have the same rate are priced once, and the rest has a limit.
class LayerTable {
 public:
  /// Needs `settings` as `with_defaults` leaves them.
  explicit LayerTable(const CostSettings& settings)
      : meanings_(kFirstName), spellings_(kFirstName) {
    LayerCost unnamed;
    static_cast<Tariff&>(unnamed) = settings;
    rates_.push_back(rate_for(unnamed));
    const LayerRates rate_of = add_rates(settings.layers);
    max_extra_formulas_ = kFormulasPerLayer * std::max(rate_of.size(), kFewestLayers);

    LayerShares listed;
    for (const auto& layer : rate_of) {
      if (layer.first != kUnlistedLayers) listed.emplace(layer.first, 1);
    }
    if (!listed.empty()) meanings_[kEverything].push_back(bundle_of(listed, rate_of));

    for (const auto& [name, shares] : open_groups(settings.layers)) {
      const Bundle bundle = bundle_of(shares, rate_of);
      if (name == kUnlistedLayers) {
        meanings_[kUnlisted].push_back(bundle);
        meanings_[kEverything].push_back(bundle);
      } else {
        add_meaning(by_name_, name, name, bundle);
        add_meaning(by_bare_name_, without_prefix(name), name, bundle);
      }
    }
    if (meanings_[kEverything].empty()) {
      meanings_[kEverything].push_back({{{kUnnamed, 1}}, {{kUnnamed, 1}}});
    }
    if (meanings_[kUnlisted].empty()) meanings_[kUnlisted] = meanings_[kEverything];
  }

  /// The sum over the request's layers. Sets `state.refusal` if it cannot be estimated.
  Amount cost(const MapRequest& request, EstimateState& state) const {
    const auto& names = request.layers;
    const bool is_whole_map = request.kind == RequestKind::map && names.empty();
    Amount total;
    if (request.every_layer || is_whole_map) {
      total = dearest(kEverything, request, state);
    } else if (names.empty()) {
      return rates_[kUnnamed].cost(request, state.refusal);
    }

    std::array<NameId, 1024> batch;
    for (std::size_t first = 0; first < names.size(); first += batch.size()) {
      const std::size_t size = std::min(batch.size(), names.size() - first);
      for (std::size_t i = 0; i < size; ++i) {
        const bool repeats = i > 0 && is_same_view(names[first + i], names[first + i - 1]);
        batch[i] = repeats ? batch[i - 1] : find(names[first + i]);
      }
      std::sort(batch.data(), batch.data() + size);
      for (std::size_t start = 0, end = 0; start < size; start = end) {
        while (end < size && batch[end] == batch[start]) ++end;
        total += dearest(batch[start], request, state) * static_cast<double>(end - start);
      }
    }
    return total;
  }

  /// The part of `cost` that one of the request's names causes.
  Amount cost_of_name(std::string_view name, const MapRequest& request,
                      EstimateState& state) const {
    return dearest(find(name), request, state);
  }

  /// The part of `cost` that a request causes if it may use every layer.
  Amount cost_of_everything(const MapRequest& request, EstimateState& state) const {
    return dearest(kEverything, request, state);
  }

  /// How the policy spells the layer or group that a name means; empty if it lists none.
  std::string_view listed_name(std::string_view name) const { return spellings_[find(name)]; }

 private:
  /// An index into `meanings_`.
  using NameId = std::uint32_t;
  using Names = absl::flat_hash_map<std::string, NameId, CaselessHash, CaselessEqual>;

  static constexpr std::size_t kUnnamed = 0;
  static constexpr NameId kEverything = 0;
  static constexpr NameId kUnlisted = 1;
  static constexpr NameId kFirstName = 2;
  /// Enough for one query of every layer, in each reading of an unclear box.
  static constexpr std::size_t kFormulasPerLayer = 12;
  static constexpr std::size_t kFewestLayers = 1000;

  struct Share {
    std::size_t rate;
    double times;
  };
  /// Layers that are drawn together, with one share for all that cost alike.
  struct Bundle {
    std::vector<Share> by_weights;  ///< For the kinds that need nothing else.
    std::vector<Share> by_rate;
  };
  /// What a name may mean.
  using Meanings = std::vector<Bundle>;

  /// A plain layer's factor, and the first of `rates_` that stands for it in each list of a bundle.
  struct ListedRate {
    std::size_t same_weights;
    std::size_t same_rate;
    double factor;
  };
  using LayerRates = std::map<std::string_view, ListedRate>;

  /// Layers that have the same grid share its table.
  LayerRate rate_for(const LayerCost& layer) {
    std::shared_ptr<const LocationTable>& table = locations_[layer.by_location];
    if (layer.by_location && !table) table = std::make_shared<LocationTable>(*layer.by_location);
    return {layer, table};
  }

  LayerRates add_rates(const LayerCosts& layers) {
    LayerRates rate_of;
    std::map<std::string, std::size_t> by_weights;
    std::map<std::string, std::size_t> by_rate;
    for (const auto& [name, layer] : layers) {
      if (layer.members) continue;
      const LayerRate rate = rate_for(layer);
      const auto [same, is_new] = by_rate.try_emplace(rate.key(), rates_.size());
      if (is_new) rates_.push_back(rate);
      rate_of[name] = {by_weights.try_emplace(rate.weights_key(), same->second).first->second,
                       same->second, layer.factor.value_or(1)};
    }
    return rate_of;
  }

  static Bundle bundle_of(const LayerShares& layers, const LayerRates& rate_of) {
    const auto merged = [&](std::size_t ListedRate::* alike) {
      std::map<std::size_t, double> times;
      for (const auto& [layer, share] : layers) {
        const ListedRate& rate = rate_of.at(layer);
        if (share == 0 || rate.factor == 0) {
          times.try_emplace(rate.*alike, 0);  // What is free stays so at an infinite factor.
        } else {
          times[rate.*alike] += share * rate.factor;
        }
      }
      std::vector<Share> shares;
      shares.reserve(times.size());
      for (const auto& [rate, sum] : times) shares.push_back({rate, sum});
      return shares;
    };
    return {merged(&ListedRate::same_weights), merged(&ListedRate::same_rate)};
  }

  void add_meaning(Names& names, std::string_view name, std::string_view spelling,
                   const Bundle& bundle) {
    const auto [entry, is_new] =
        names.try_emplace(std::string(name), static_cast<NameId>(meanings_.size()));
    if (is_new) {
      meanings_.emplace_back();
      spellings_.emplace_back(spelling);
    } else {
      spellings_[entry->second] = name;  // It may mean several layers, so it names none of them.
    }
    meanings_[entry->second].push_back(bundle);
  }

  NameId find(std::string_view name) const {
    if (by_name_.empty()) return kUnlisted;
    if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
    if (equals_ignoring_case(name, "all")) return kEverything;
    const auto bare = by_bare_name_.find(without_prefix(name));
    return bare != by_bare_name_.end() ? bare->second : kUnlisted;
  }

  Amount dearest(NameId name, const MapRequest& request, EstimateState& state) const {
    const std::size_t readings = std::max<std::size_t>(request.region.footprints.size(), 1);
    std::size_t free_formulas = readings;
    Amount most;
    for (const Bundle& bundle : meanings_[name]) {
      const std::vector<Share>& shares =
          LayerRate::needs_only_weights(request.kind) ? bundle.by_weights : bundle.by_rate;
      if (shares.empty()) continue;
      state.extra_formulas += shares.size() * readings - std::exchange(free_formulas, 0);
      if (state.extra_formulas > max_extra_formulas_) {
        state.refusal = kTooManyLayers;
        return {};
      }
      Amount sum;
      for (const Share& share : shares) {
        sum += rates_[share.rate].cost(request, state.refusal) * share.times;
      }
      most = dearer(most, sum);
    }
    return most;
  }

  std::map<std::shared_ptr<const LocationWeights>, std::shared_ptr<const LocationTable>> locations_;
  std::vector<LayerRate> rates_;
  std::vector<Meanings> meanings_;
  std::vector<std::string> spellings_;  // For each of `meanings_`.
  Names by_name_;
  Names by_bare_name_;
  std::size_t max_extra_formulas_ = 0;
};

}  // namespace tilegate::detail
