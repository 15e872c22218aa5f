#include "http/published_prices.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <array>
#include <cmath>
#include <string_view>

#include "http/json.hpp"
#include "policy/write.hpp"
#include "tilegate/cost/detail/merge.hpp"
#include "tilegate/http/detail/header_values.hpp"

namespace tilegate::http {
namespace {

/// 64, not 64.0.
Json plain_number(double value) {
  const bool is_whole = std::abs(value) <= kMaxUnits && value == std::floor(value);
  return is_whole ? Json(static_cast<Units>(value)) : Json(value);
}

template <typename Number>
Json plain_number(const std::optional<Number>& value) {
  return value ? plain_number(static_cast<double>(*value)) : Json();
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json weights_json(const ZoomWeights& weights) {
  Json json = Json::object();
  for (const auto& [zoom, weight] : weights) json[std::to_string(zoom)] = plain_number(weight);
  return json;
}

Json tariff_json(const Tariff& tariff) {
  Json json;
  json["zoom_weights"] = weights_json(*tariff.zoom_weights);
  json["bucket_weights"] = weights_json(*tariff.bucket_weights);
  json["features_per_unit"] = plain_number(tariff.features_per_unit);
  json["features_per_km2"] = plain_number(tariff.features_per_km2);
  json["max_features"] = plain_number(tariff.max_features);
  json["default_limit"] = plain_number(tariff.default_limit);
  json["join_factor"] = plain_number(tariff.join_factor);
  return json;
}

/// A grid is large, so a layer that has its domain's does not repeat it.
void add_location(Json& json, const std::optional<double>& fixed, const Tariff& tariff,
                  const LocationWeights* inherited) {
  if (fixed) json["fixed"] = plain_number(fixed);
  if (tariff.by_location.get() == inherited) return;
  json["by_location"] = policy_file::location_json(*tariff.by_location);
}

Json layer_json(const LayerCost& layer, const CostSettings& domain) {
  Json json;
  if (layer.members) {
    json["members"] = *layer.members;
  } else {
    json = tariff_json(layer);
    add_location(json, layer.fixed, layer, domain.by_location.get());
    json["native_resolution"] = plain_number(layer.native_resolution);
    const std::optional<GeoBox>& box = layer.extent;
    json["extent"] = box ? Json::array({box->west, box->south, box->east, box->north}) : Json();
  }
  json["factor"] = plain_number(layer.factor);
  return json;
}

/// The policy's `cost` block with nothing left to a default.
Json cost_json(const detail::Pricing& pricing) {
  Json json;
  if (pricing.basis == detail::PricingBasis::formulas) {
    const CostSettings settings = detail::with_defaults(pricing.settings);
    json = tariff_json(settings);
    add_location(json, settings.fixed, settings, nullptr);
    json["metadata"] = plain_number(settings.metadata);
    json["other"] = plain_number(settings.other);
    json["write"] = plain_number(settings.write);
    json["unknown"] = settings.refuse_unknown ? Json("refuse") : plain_number(settings.unknown);
    Json& layers = json["layers"] = Json::object();
    for (const auto& [name, layer] : settings.layers) layers[name] = layer_json(layer, settings);
  }
  json["max_cost"] = plain_number(pricing.settings.max_cost);
  json["cache_hit"] = plain_number(pricing.settings.cache_hit);
  for (const auto& [status, most] : pricing.settings.by_status) {
    json["by_status"][std::to_string(status)] = most;
  }
  return json;
}

Json tile_prices_json(const CostModel& model) {
  Json json;
  for (int zoom = 0; zoom <= kMaxZoom; ++zoom) {
    // A tile that is outside its grid takes the highest weight of any location.
    const Price price = model.estimate(Tile{zoom, -1}).price;
    json["bucket"].push_back(price.bucket);
    json["quota"].push_back(price.quota);
  }
  return json;
}

/// Only those whose settings change a price: the other paths are nobody's business.
Json channels_json(const detail::CompiledPolicy& policy, const detail::ResolvedDomain& domain) {
  Json json = Json::array();
  for (const detail::ResolvedChannel& resolved : policy.channels) {
    const Channel& channel = *resolved.definition;
    const bool names_server = channel.server != ServerSoftware::any;
    const bool matters =
        !channel.grid.empty() || channel.kind || names_server || channel.block_size;
    if (resolved.domain != &domain || channel.free || !matters) continue;
    Json& entry = json.emplace_back();
    entry["url_path"] = channel.url_path;
    entry["grid"] = text_or_null(channel.grid);
    entry["kind"] = channel.kind ? Json(to_string(*channel.kind)) : Json();
    if (names_server) {
      entry["server"] = kServerSoftwareNames[static_cast<std::size_t>(channel.server)];
    }
    if (channel.block_size) {
      entry["block_size"] = *channel.block_size;
      entry["file_size"] = plain_number(channel.file_size);
    }
  }
  return json;
}

/// Adds the balance of `limit`, one of the caller's buckets or quotas, or nulls if it is unknown.
void add_balance(Json& json, const Decision& decision, const void* limit) {
  json["used"] = json["remaining"] = nullptr;
  if (decision.degraded()) return;
  for (const Balance& balance : decision.balances()) {
    if (balance.bucket != limit && balance.quota != limit) continue;
    json["used"] = balance.used;
    json["remaining"] = balance.remaining;
  }
}

Json bucket_json(const Bucket& bucket, const Decision& decision) {
  Json json;
  json["burst"] = bucket.burst;
  json["overdraft"] = bucket.overdraft;
  json["rate"] = plain_number(static_cast<double>(bucket.rate.units()) /
                              (static_cast<double>(bucket.rate.period()) / kSecond));
  add_balance(json, decision, &bucket);
  return json;
}

Json quota_json(const Quota& quota, const Decision& decision) {
  const Period period = decision.policy().calendar().period(
      quota.unit, decision.time() / kSecond, decision.internals().state.billing_day());
  Json json;
  json["limit"] = quota.limit;
  json["limit_unit"] = to_string(quota.unit);
  json["scope"] = quota.scope == QuotaScope::account ? "account" : "domain";
  json["on_exceed"] = quota.on_exceed == OnExceed::allow ? "allow" : "refuse";
  json["resets_at"] = detail::iso_date(period.end).view();
  add_balance(json, decision, &quota);
  return json;
}

Json allowance_json(const Allowance& allowance, const Decision& decision) {
  Json json;
  json["bucket"] = allowance.bucket ? bucket_json(*allowance.bucket, decision) : Json();
  Json& quotas = json["quotas"] = Json::array();
  for (const Quota& quota : allowance.quotas) quotas.push_back(quota_json(quota, decision));
  return json;
}

Json limits_json(const Decision& decision) {
  const detail::Grant* grant = decision.internals().grant;
  if (grant == nullptr || grant->disallowed) return nullptr;
  Json json = allowance_json(grant->counters.allowance, decision);
  const detail::DecisionState& state = decision.internals().state;
  for (std::size_t i = 1; i < state.terms.size(); ++i) {
    const Counters* const counters = state.charge.claims[i].counters;
    if (counters == nullptr || is_shared_by_all(state.terms[i].scope)) continue;
    json[std::string(to_string(state.terms[i].scope))] =
        allowance_json(counters->allowance, decision);
  }
  return json;
}

/// The text of an object that has members, without its braces.
std::string members_of(const Json& object) {
  const std::string text = json_text(object);
  return text.substr(1, text.rfind('}') - 1);
}

/// What is the same for all callers who have this pricing. Its size follows the policy's.
std::string price_members(const detail::CompiledPolicy& policy,
                          const detail::ResolvedDomain& domain, const detail::Pricing& pricing) {
  constexpr std::array<std::string_view, 3> kBases = {"formulas", "per_request", "custom"};
  Json json;
  json["pricing"] = kBases[static_cast<std::size_t>(pricing.basis)];
  json["cost"] = cost_json(pricing);
  // A host's own model may look at more than the zoom.
  const bool is_custom = pricing.basis == detail::PricingBasis::custom;
  json["tile_prices"] = is_custom ? Json() : tile_prices_json(*pricing.model);
  json["channels"] = channels_json(policy, domain);
  json["bulk_url"] = text_or_null(domain.bulk_url);
  json["async_url"] = text_or_null(domain.async_url);
  return members_of(json);
}

void append_domain(std::string& text, const detail::ResolvedDomain& domain,
                   const Decision& balance) {
  const bool may_ask = balance.outcome() == Outcome::store_unavailable || balance.allowed();
  Json own;
  own["access"] = to_string(may_ask ? Outcome::allowed : balance.outcome());
  own["limits"] = limits_json(balance);
  const detail::Pricing& pricing = domain.pricing(balance.internals().plan);
  const std::string& prices = pricing.published.get(
      [&] { return price_members(balance.policy().compiled(), domain, pricing); });
  absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(json_text(domain.name)), ":{",
                  members_of(own), ",", prices, "}");
}

}  // namespace

std::string published_prices(const std::vector<DomainBalance>& balances) {
  const Decision& any = *balances.front().balance;
  Json json;
  json["policy_version"] = any.policy().version();
  json["consumer"] = text_or_null(any.consumer());
  json["tier"] = text_or_null(any.tier());
  Json& grids = json["grids"] = Json::object();
  for (const Grid& grid : any.policy().definition().grids) grids[grid.name] = grid.resolutions;
  std::string text = absl::StrCat("{", members_of(json), R"(,"domains":{)");
  for (const auto& [domain, balance] : balances) {
    if (domain != balances.front().domain) text += ',';
    append_domain(text, *domain, *balance);
  }
  text += "}}\n";
  return text;
}

}  // namespace tilegate::http
