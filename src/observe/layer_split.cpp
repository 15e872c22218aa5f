#include "observe/layer_split.hpp"

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "store/history/history_store.hpp"
#include "tilegate/cost/standard_cost_model.hpp"

namespace tilegate::detail {
namespace {

constexpr std::size_t kLongestUnlistedLayer = 100;

struct LayerName {
  std::string_view text;
  bool listed = true;
};

bool may_use_every_layer(const MapRequest& request) {
  return request.every_layer || (request.kind == RequestKind::map && request.layers.empty());
}

/// Null unless the policy's formulas give the price.
const LayerTable* layer_table_of(const Pricing& pricing) {
  return pricing.formulas() != nullptr ? &pricing.formulas()->layer_table() : nullptr;
}

/// What a name that a client has sent is recorded as.
LayerName recorded_layer_name(const Pricing& pricing, std::string_view sent) {
  if (sent.empty()) return {};
  if (const LayerTable* table = layer_table_of(pricing)) {
    if (const std::string_view listed = table->listed_name(sent); !listed.empty()) return {listed};
  } else if (pricing.settings.layers.count(std::string(sent)) > 0) {
    return {sent};
  }
  // Brackets mark the history's own names, which no client may pass for.
  if (sent.size() > kLongestUnlistedLayer || sent.front() == '(') return {kOtherLayers};
  return {sent, false};
}

/// Scales the weights so that they add up to `total`. Useless ones become equal.
void scale_weights(std::vector<double>& weights, double total) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const bool is_useful = sum > 0 && std::isfinite(sum);
  for (double& weight : weights) {
    weight = total * (is_useful ? weight / sum : 1 / static_cast<double>(weights.size()));
  }
}

class LayerSplitter {
 public:
  /// Without `weighs`, all layers count alike and nothing is priced.
  LayerSplitter(const Pricing& pricing, bool weighs) : pricing_(pricing), weighs_(weighs) {}

  /// Divides `share` of the whole price among the request's layers.
  void add(const MapRequest& request, double share) {
    if (request.parts.empty()) return add_layers(request, share);
    std::vector<double> weights;
    weights.reserve(request.parts.size());
    for (const MapRequest& part : request.parts) weights.push_back(weighs_ ? price_of(part) : 1);
    scale_weights(weights, share);
    for (std::size_t i = 0; i < weights.size(); ++i) add(request.parts[i], weights[i]);
  }

  std::vector<LayerShare> take_shares() { return std::move(shares_); }

 private:
  double price_of(const MapRequest& request) const {
    return static_cast<double>(std::max<Units>(pricing_.model->estimate(request).price.quota, 0));
  }

  void add_layers(const MapRequest& request, double share) {
    // Each name is priced once, however often it stands.
    std::vector<std::string_view> names;
    std::vector<double> weights;
    absl::flat_hash_map<std::string_view, std::size_t> places;
    for (std::size_t i = 0, place = 0; i < request.layers.size(); ++i) {
      const std::string_view name = request.layers[i];
      if (i == 0 || !is_same_view(name, request.layers[i - 1])) {
        place = places.try_emplace(name, names.size()).first->second;
      }
      if (place == names.size()) {
        names.push_back(name);
        weights.push_back(0);
      }
      ++weights[place];
    }
    const bool uses_all = may_use_every_layer(request);
    if (uses_all || names.empty()) weights.push_back(1);
    if (weighs_ && weights.size() > 1) weigh(request, names, weights);
    scale_weights(weights, share);
    for (std::size_t i = 0; i < names.size(); ++i) {
      add_share(recorded_layer_name(pricing_, names[i]), weights[i]);
    }
    if (weights.size() > names.size()) add_share({uses_all ? kAllLayers : ""}, weights.back());
  }

  /// A weight beyond the names is that of every layer.
  void weigh(const MapRequest& request, const std::vector<std::string_view>& names,
             std::vector<double>& weights) {
    const LayerTable* const table = layer_table_of(pricing_);
    if (table == nullptr) return weigh_by_model(request, names, weights);
    // The formulas give the other kinds one price, whatever their layers.
    if (request.kind > RequestKind::coverage) return;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] *= i < names.size() ? table->cost_of_name(names[i], request, estimate_).quota
                                     : table->cost_of_everything(request, estimate_).quota;
    }
  }

  /// Asks the host's model what each layer would cost by itself.
  void weigh_by_model(const MapRequest& request, const std::vector<std::string_view>& names,
                      std::vector<double>& weights) const {
    if (names.size() > kMostUnlistedLayers) return;
    MapRequest alone = request;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      alone.every_layer = i == names.size();
      alone.layers.clear();
      if (!alone.every_layer) alone.layers.push_back(names[i]);
      weights[i] *= price_of(alone);
    }
  }

  void add_share(LayerName name, double weight) {
    if (!name.listed && !places_.contains(name.text) && ++unlisted_ > kMostUnlistedLayers) {
      name = {kOtherLayers};
    }
    const auto [place, is_new] = places_.try_emplace(name.text, shares_.size());
    if (is_new) shares_.push_back({std::string(name.text), name.listed});
    shares_[place->second].weight += weight;
  }

  const Pricing& pricing_;
  const bool weighs_;
  EstimateState estimate_;  // Bounds the work of all parts together.
  std::vector<LayerShare> shares_;
  absl::flat_hash_map<std::string_view, std::size_t> places_;
  std::size_t unlisted_ = 0;
};

[[gnu::noinline]] void split_among_several(DecisionState& state, const Pricing& pricing,
                                           const MapRequest& request) {
  LayerSplitter splitter(pricing, state.needs_store && state.charge.price.quota > 0);
  splitter.add(request, 1);
  state.layers.all = std::make_shared<const std::vector<LayerShare>>(splitter.take_shares());
}

}  // namespace

void split_by_layer(DecisionState& state, const MapRequest& request) {
  const Pricing& pricing = state.domain->pricing(state.plan);
  const bool uses_all = may_use_every_layer(request);
  if (request.parts.empty() && request.layers.size() + (uses_all ? 1 : 0) <= 1) {
    const LayerName name = request.layers.empty() ? LayerName{uses_all ? kAllLayers : ""}
                                                  : recorded_layer_name(pricing, request.layers[0]);
    if (name.text.size() <= PriceSplit::kShortName) {
      state.layers.only = name.text;
      state.layers.only_is_listed = name.listed;
      return;
    }
  }
  split_among_several(state, pricing, request);
}

}  // namespace tilegate::detail
