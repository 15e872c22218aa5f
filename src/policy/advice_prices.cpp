#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "policy/advice.hpp"
#include "policy/value.hpp"
#include "tilegate/detail/stages/price.hpp"

namespace tilegate::policy_file {
namespace {

/// Something that an ordinary client asks for at once.
struct Workload {
  std::string_view name;
  int requests;
  double pixels;  ///< Of each.
};

constexpr std::array<Workload, 3> kWorkloads = {{
    {"a screenful of 24 tiles", 24, detail::kTilePixels},
    {"a full-HD map", 1, 1920 * 1080},
    {"an A3 print at 300 dpi", 1, 4961 * 3508},
}};

struct Demand {
  std::string_view domain;
  Units cost = 0;
};

/// For each workload, its cost in the domains that serve it, dearest first.
using Demands = std::array<std::vector<Demand>, kWorkloads.size()>;

/// What a domain's channels let a client ask for.
struct Offer {
  bool tiles = false;
  bool retina = false;
  bool layers = false;
  bool maps = false;
};

bool mentions(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

Offer offer_of(const Domain& domain) {
  Offer offer;
  for (const Channel& channel : domain.channels) {
    if (channel.free) continue;
    const std::string& path = channel.url_path;
    const bool service = channel.protocol != Protocol::path_template;
    offer.tiles |= service || mentions(path, "{z}") || mentions(path, "{quadkey}");
    offer.retina |= mentions(path, "{scale}");
    offer.layers |= service || mentions(path, "{layers}");
    offer.maps |= channel.protocol == Protocol::ows;
  }
  return offer;
}

/// The most that an image of one layer costs the bucket, short of being refused outright.
Units dearest_image(const detail::Pricing& pricing, bool any_layer, double pixels) {
  const CostSettings& cost = pricing.settings;
  Units dearest = 0;
  const auto try_zooms = [&](MapRequest request) {
    // An image costs what a tile with as many pixels does.
    request.tile.scale = std::sqrt(pixels / detail::kTilePixels);
    request.tile.x = -1;  // Outside the grid, it takes the highest weight of any location.
    for (request.tile.z = 0; request.tile.z <= kMaxZoom; ++request.tile.z) {
      const Price price = detail::estimate_by(pricing, request).price;
      if (detail::larger_part(price) <= cost.max_cost.value_or(kMaxUnits))
        dearest = std::max(dearest, price.bucket);
    }
  };
  if (!any_layer || cost.layers.empty()) {
    try_zooms(RequestKind::tile);
    return dearest;
  }
  for (const auto& entry : cost.layers) {
    MapRequest request(RequestKind::tile);
    request.layers.emplace_back(entry.first);
    try_zooms(request);
  }
  return dearest;
}

void add_demands(const detail::CompiledPolicy& policy, const Domain& domain, const Tier* tier,
                 Demands& demands) {
  const detail::Plan* const plan = tier != nullptr ? policy.find_tier(tier->name) : nullptr;
  const detail::Pricing& pricing = policy.find_domain(domain.name)->pricing(plan);
  Offer offer = offer_of(domain);
  // With no channels, the host says what is asked for.
  offer.tiles |= domain.channels.empty() && pricing.basis != detail::PricingBasis::per_request;

  for (std::size_t i = 0; i < kWorkloads.size(); ++i) {
    const Workload& workload = kWorkloads[i];
    const bool tiled = workload.requests > 1;
    if (!(tiled ? offer.tiles : offer.maps)) continue;
    const double pixels = workload.pixels * (tiled && offer.retina ? 4 : 1);
    const Units each = dearest_image(pricing, offer.layers, pixels);
    demands[i].push_back({domain.name, each * workload.requests});
  }
}

Demands find_demands(const detail::CompiledPolicy& policy, const std::vector<Domain>& domains,
                     const Tier* tier) {
  Demands demands;
  for (const Domain& domain : domains) add_demands(policy, domain, tier, demands);
  for (std::vector<Demand>& list : demands) {
    std::sort(list.begin(), list.end(), [](Demand a, Demand b) {
      return a.cost != b.cost ? a.cost > b.cost : a.domain < b.domain;
    });
  }
  return demands;
}

template <typename Applies>
void advise_on_bucket(const TimeRange& range, const RuleList& list, const Demands& demands,
                      const Applies& applies, Report& report) {
  const Bucket& bucket = *range.allowance.bucket;
  std::vector<std::string> shortfalls;
  bool overdraft_helps = false;
  for (std::size_t i = 0; i < kWorkloads.size(); ++i) {
    const auto dearest = std::find_if(demands[i].begin(), demands[i].end(),
                                      [&](const Demand& demand) { return applies(demand.domain); });
    const bool single = kWorkloads[i].requests == 1;
    if (dearest == demands[i].end() || dearest->cost <= (single ? ceiling(bucket) : bucket.burst)) {
      continue;
    }
    overdraft_helps = single;
    shortfalls.push_back(fmt::format("{} ({} in domain {})", kWorkloads[i].name, dearest->cost,
                                     quote(dearest->domain)));
  }
  if (shortfalls.empty()) return;
  report.warning(range.origin,
                 fmt::format("the burst of {}, {}, is too small for {}", list.owner, bucket.burst,
                             fmt::join(shortfalls, " or ")),
                 overdraft_helps ? "raise `burst`, or let one large map through with `overdraft`"
                                 : "raise `burst`, for map clients leave a refused tile blank");
}

void advise_on_bursts(const RuleList& list, const Demands& demands, Report& report) {
  absl::flat_hash_set<std::string_view> taken;  // Domains that earlier rules keep to themselves.
  for (const Rule& rule : *list.rules) {
    const absl::flat_hash_set<std::string_view> named(rule.domains.begin(), rule.domains.end());
    const auto applies = [&](std::string_view domain) {
      return (named.empty() || named.contains(domain)) && !taken.contains(domain);
    };
    for (const TimeRange& range : rule.time_ranges) {
      if (range.allowance.bucket) advise_on_bucket(range, list, demands, applies, report);
    }
    if (is_catch_all(rule)) taken.insert(named.begin(), named.end());
  }
}

/// Of the allowances that are stacked on a caller's own, and have no rules.
void advise_on_stacked_bursts(const PolicyDefinition& policy, const Demands& demands,
                              Report& report) {
  const auto advise = [&](const std::optional<Allowance>& allowance, const std::string& owner,
                          const std::vector<std::string>& domains, const Origin& origin) {
    if (!allowance) return;
    const std::vector<Rule> rules = {{{{*allowance, {}, false, false, origin}}, {}, domains}};
    advise_on_bursts({owner, &rules}, demands, report);
  };
  for (const Consumer& consumer : policy.consumers) {
    for (const ApiKey& key : consumer.keys) {
      if (!key.per_visitor) continue;
      advise(key.per_visitor, "`per_visitor` of key " + quote(key.name), key.domains, key.origin);
    }
  }
  advise(policy.anonymous.per_network, "`per_network`", {}, policy.anonymous.origin);
  advise(policy.anonymous.together, "`together`", {}, policy.anonymous.origin);
}

void advise_on_facts(const Channel& channel, const CostSettings& cost, Report& report) {
  const auto some_layer = [&](auto fact) {
    return std::any_of(cost.layers.begin(), cost.layers.end(),
                       [&](const auto& entry) { return (entry.second.*fact).has_value(); });
  };
  const bool has_cap = cost.max_features || some_layer(&LayerCost::max_features);
  const bool has_resolution = some_layer(&LayerCost::native_resolution);

  // Only a name tells which services stand behind a channel. Where it does not, one fact is taken
  // as a sign that the operator has described those that there are.
  const bool service = channel.protocol != Protocol::path_template;
  const std::string label = service ? folded(channel.name + channel.url_path) : "";
  const bool undescribed = service && !has_cap && !has_resolution;
  const bool features = channel.kind == RequestKind::features || mentions(label, "wfs");
  const bool coverages = channel.kind == RequestKind::coverage || mentions(label, "wcs");

  if (!has_cap && (features || (undescribed && !coverages))) {
    report.warning(channel.origin,
                   fmt::format("nothing bounds the price of a feature query on channel {}",
                               quote(channel.name)),
                   "set `max_features` under `cost` to the server's own cap, or a query with no "
                   "count costs as much as its whole extent");
  }
  if (!has_resolution &&
      (coverages || (undescribed && !features && channel.protocol != Protocol::arcgis))) {
    report.warning(channel.origin,
                   fmt::format("a coverage request with no size cannot be priced on channel {}",
                               quote(channel.name)),
                   "if it serves coverages, give their layers a `native_resolution` under `cost`");
  }
}

}  // namespace

void advise_on_prices(const detail::CompiledPolicy& policy, const std::vector<Domain>& domains,
                      const std::vector<RuleList>& lists, Report& report) {
  const Demands usual = find_demands(policy, domains, nullptr);
  for (const RuleList& list : lists) {
    if (list.tier != nullptr && list.tier->cost) {
      advise_on_bursts(list, find_demands(policy, domains, list.tier), report);
    } else if (list.channel != nullptr) {
      // Only the channel's own requests draw on its bucket.
      const Domain& domain = *list.only_domain;
      const Domain alone = {domain.name, {*list.channel}, domain.settings, domain.origin};
      advise_on_bursts(list, find_demands(policy, {alone}, nullptr), report);
    } else {
      advise_on_bursts(list, usual, report);
    }
  }
  advise_on_stacked_bursts(policy.definition, usual, report);
  for (const Domain& domain : domains) {
    if (domain.settings.cost_model || policy.definition.defaults.cost_model) continue;
    const CostSettings& cost = policy.find_domain(domain.name)->pricing(nullptr).settings;
    for (const Channel& channel : domain.channels) {
      if (!channel.free) advise_on_facts(channel, cost, report);
    }
  }
}

}  // namespace tilegate::policy_file
