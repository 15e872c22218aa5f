// Adds the facts of a mapfile to a policy. Where both give a value, the policy wins.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "map_facts.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/policy/detail/compiled.hpp"

namespace tilegate::mapserver {
namespace {

template <typename Value>
using ByName = std::map<std::string, Value, detail::CaselessOrder>;
using Names = std::set<std::string, detail::CaselessOrder>;

/// MapServer's CGI modes take it for every layer, even where one has this name.
constexpr const char* kAllLayers = "all";

/// A mapfile's layers as entries of a `cost`, with the policy's spelling of their names.
class Entries {
 public:
  /// `stated` has what the domain and every tier say, since any of those may be laid on top.
  Entries(const std::vector<LayerFacts>& layers, detail::LayerCosts stated)
      : stated_(std::move(stated)) {
    ByName<std::vector<const LayerFacts*>> same_name;
    ByName<Names> groups;
    for (const LayerFacts& layer : layers) {
      const std::string name = spelling(layer.name);
      same_name[name].push_back(&layer);
      for (const std::string& group : layer.groups) groups[spelling(group)].insert(name);
    }
    if (same_name.count(kAllLayers) + groups.count(kAllLayers) > 0) {
      for (const auto& layer : same_name) groups[kAllLayers].insert(layer.first);
    }
    for (auto group = groups.begin(); group != groups.end();) {
      const LayerCost& own = stated_of(group->first);
      const bool is_one_layer = group->second.size() == 1 && group->second.count(group->first) > 0;
      group = own.members || detail::is_plain_layer(own) || is_one_layer ? groups.erase(group)
                                                                         : std::next(group);
    }

    // A name that is both a layer's and a group's draws both, so it goes to the group.
    const auto key_of = [&](const std::string& layer) {
      return groups.count(layer) > 0 ? layer + " (layer)" : layer;
    };
    for (const auto& [name, alike] : same_name) {
      if (const auto group = groups.find(name); group != groups.end()) group->second.insert(name);
      if (!stated_of(name).members) entries_[key_of(name)] = entry_of(alike);
    }
    for (const auto& [name, layers_in_it] : groups) {
      std::vector<std::string>& members = entries_[name].members.emplace();
      for (const std::string& layer : layers_in_it) members.push_back(key_of(layer));
    }
  }

  /// `cost` on top of the entries.
  CostSettings under(const CostSettings& cost) const {
    CostSettings from_mapfile;
    from_mapfile.layers = entries_;
    return detail::merge(std::move(from_mapfile), with_unlisted(cost));
  }

  /// Copies the `*` entry of `cost` to each layer that only the mapfile lists. Once a layer has an
  /// entry of its own, `*` no longer applies to it.
  CostSettings with_unlisted(CostSettings cost) const {
    const auto unlisted = cost.layers.find(std::string(detail::kUnlistedLayers));
    if (unlisted == cost.layers.end() || unlisted->second.members) return cost;
    for (const auto& [name, entry] : entries_) {
      if (!entry.members && stated_.count(name) == 0) cost.layers[name] = unlisted->second;
    }
    return cost;
  }

 private:
  static LayerCost entry_of(const std::vector<const LayerFacts*>& same_name) {
    LayerCost entry;
    if (same_name.size() == 1) {
      entry.extent = same_name.front()->extent;
    } else {
      entry.factor = static_cast<double>(same_name.size());
    }
    for (const LayerFacts* layer : same_name) {
      if (layer->resolution == 0) continue;
      entry.native_resolution =
          std::min(layer->resolution, entry.native_resolution.value_or(layer->resolution));
    }
    return entry;
  }

  std::string spelling(const std::string& name) const {
    const auto entry = detail::find_member(stated_, name);
    return entry != stated_.end() ? entry->first : name;
  }

  const LayerCost& stated_of(const std::string& name) const {
    static const LayerCost nothing;
    const auto entry = stated_.find(name);
    return entry != stated_.end() ? entry->second : nothing;
  }

  detail::LayerCosts stated_;
  detail::LayerCosts entries_;
};

/// Gives the top level's channels a domain in the list, unless they only count requests.
void list_default_domain(PolicyDefinition& policy) {
  const auto is_default = [](const Domain& domain) {
    return domain.name == detail::kDefaultDomain;
  };
  if (policy.channels.empty() || !policy.defaults.cost) return;
  if (std::any_of(policy.domains.begin(), policy.domains.end(), is_default)) return;
  policy.domains.push_back(
      {std::string(detail::kDefaultDomain), std::exchange(policy.channels, {})});
}

}  // namespace

void apply_facts(PolicyDefinition& policy, const std::vector<LayerFacts>& layers,
                 Units max_features) {
  list_default_domain(policy);
  CostSettings of_tiers;
  for (const Tier& tier : policy.tiers) {
    if (tier.cost) of_tiers = detail::merge(std::move(of_tiers), *tier.cost);
  }
  const CostSettings defaults = policy.defaults.cost.value_or(CostSettings{});
  CostSettings of_all = detail::merge(defaults, of_tiers);
  for (Domain& domain : policy.domains) {
    const CostSettings own = detail::merge(defaults, domain.settings.cost.value_or(CostSettings{}));
    of_all = detail::merge(std::move(of_all), own);
    domain.settings.cost = Entries(layers, detail::merge(own, of_tiers).layers).under(own);
    if (!own.max_features && max_features > 0) domain.settings.cost->max_features = max_features;
  }
  const Entries anywhere(layers, std::move(of_all.layers));
  for (Tier& tier : policy.tiers) {
    if (tier.cost) tier.cost = anywhere.with_unlisted(*std::move(tier.cost));
  }
}

}  // namespace tilegate::mapserver
