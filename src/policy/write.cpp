#include "policy/write.hpp"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>
#include <vector>

#include "policy/choices.hpp"

namespace tilegate::policy_file {
namespace {

using Json = nlohmann::ordered_json;

template <typename List, typename Write>
Json list_json(const List& items, Write write) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(write(item));
  return list;
}

template <typename Type>
void put_if_set(Json& object, const char* key, const std::optional<Type>& value) {
  if (value) object[key] = *value;
}

void put_if_any(Json& object, const char* key, Json value) {
  const bool is_empty = value.is_string() ? value.get_ref<std::string&>().empty() : value.empty();
  if (!is_empty) object[key] = std::move(value);
}

template <typename Enum, std::size_t kCount>
void put_choice(Json& object, const char* key, const std::optional<Enum>& value,
                const std::array<std::string_view, kCount>& names) {
  if (value) object[key] = names[static_cast<std::size_t>(*value)];
}

Json networks_json(const std::vector<Network>& networks) {
  return list_json(networks, [](const Network& network) { return network.to_string(); });
}

Json allowance_json(const Allowance& allowance) {
  Json object = Json::object();
  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    object["rate"] = rate_text(bucket->rate);
    object["burst"] = bucket->burst;
    object["overdraft"] = bucket->overdraft;
  }
  object["quotas"] = list_json(allowance.quotas, [](const Quota& quota) {
    return Json{{"limit", quota.limit},
                {"limit_unit", to_string(quota.unit)},
                {"scope", kQuotaScopeNames[static_cast<std::size_t>(quota.scope)]},
                {"on_exceed", kOnExceedNames[static_cast<std::size_t>(quota.on_exceed)]}};
  });
  return object;
}

void put_allowance(Json& object, const char* key, const std::optional<Allowance>& allowance) {
  if (allowance) object[key] = allowance_json(*allowance);
}

void put_entitlement(Json& object, const Entitlement& entitlement) {
  put_if_any(object, "quota_tier", entitlement.tier);
  put_if_any(object, "rate_limiting", list_json(entitlement.rules, rule_json));
}

void put_duration(Json& object, const char* key, const std::optional<Micros>& duration) {
  if (duration) object[key] = duration_text(*duration);
}

void put_queueing(Json& object, const Queueing& queueing) {
  put_duration(object, "max_wait", queueing.max_wait);
  put_if_set(object, "share", queueing.share);
  put_if_set(object, "max_concurrent", queueing.max_concurrent);
}

Json pool_json(const Pool& pool) {
  Json object = {{"name", pool.name}, {"slots", pool.slots}, {"max_queue", pool.max_queue}};
  put_if_set(object, "reserve", pool.reserve);
  put_duration(object, "long_job", pool.long_job);
  put_duration(object, "max_wait", pool.max_wait);
  put_duration(object, "max_hold", pool.max_hold);
  return object;
}

Json tariff_json(const Tariff& tariff) {
  Json object = Json::object();
  const auto put_weights = [&](const char* key, const std::optional<ZoomWeights>& weights) {
    if (!weights) return;
    for (const auto& [zoom, weight] : *weights) object[key][std::to_string(zoom)] = weight;
  };
  put_weights("zoom_weights", tariff.zoom_weights);
  put_weights("bucket_weights", tariff.bucket_weights);
  put_if_set(object, "features_per_unit", tariff.features_per_unit);
  put_if_set(object, "features_per_km2", tariff.features_per_km2);
  put_if_set(object, "max_features", tariff.max_features);
  put_if_set(object, "default_limit", tariff.default_limit);
  put_if_set(object, "join_factor", tariff.join_factor);
  if (tariff.by_location) object["by_location"] = location_json(*tariff.by_location);
  return object;
}

Json layer_json(const LayerCost& layer) {
  Json object = tariff_json(layer);
  put_if_set(object, "factor", layer.factor);
  put_if_set(object, "fixed", layer.fixed);
  if (const auto& box = layer.extent)
    object["extent"] = {box->west, box->south, box->east, box->north};
  put_if_set(object, "native_resolution", layer.native_resolution);
  put_if_set(object, "members", layer.members);
  return object;
}

Json cost_json(const CostSettings& cost) {
  Json object = tariff_json(cost);
  put_if_set(object, "fixed", cost.fixed);
  put_if_set(object, "metadata", cost.metadata);
  put_if_set(object, "other", cost.other);
  put_if_set(object, "write", cost.write);
  put_if_set(object, "unknown", cost.unknown);
  if (cost.refuse_unknown) object["unknown"] = "refuse";
  put_if_set(object, "max_cost", cost.max_cost);
  put_if_set(object, "cache_hit", cost.cache_hit);
  for (const auto& [status, most] : cost.by_status)
    object["by_status"][std::to_string(status)] = most;
  for (const auto& [name, layer] : cost.layers) object["layers"][name] = layer_json(layer);
  return object;
}

void put_settings(Json& object, const DomainSettings& settings) {
  if (settings.cost) object["cost"] = cost_json(*settings.cost);
  Json failure = Json::object();
  put_choice(failure, "read", settings.on_read_failure, kFailModeNames);
  put_choice(failure, "write", settings.on_write_failure, kFailModeNames);
  put_if_set(failure, "closed_above_cost", settings.closed_above_cost);
  put_if_any(object, "on_store_failure", std::move(failure));
  put_if_set(object, "enforce_percent", settings.enforce_percent);
  put_if_set(object, "bulk_url", settings.bulk_url);
  put_if_set(object, "async_url", settings.async_url);
  put_choice(object, "retry_after", settings.retry_after, kRetryAfterNames);
  put_if_set(object, "cors", settings.cors);
  put_duration(object, "max_wait", settings.max_wait);
  if (settings.pool) object["pool"] = settings.pool->value;
  if (const auto& families = settings.headers) {
    Json& list = object["headers"] = Json::array();
    for (std::size_t i = 0; i < kHeaderFamilies.size(); ++i) {
      if (*families.*kHeaderFamilies[i]) list.push_back(kHeaderFamilyNames[i]);
    }
  }
}

Json tier_json(const Tier& tier) {
  Json object = {{"name", tier.name}};
  put_if_any(object, "description", tier.description);
  put_if_any(object, "rules", list_json(tier.rules, rule_json));
  if (tier.cost) object["cost"] = cost_json(*tier.cost);
  put_queueing(object, tier.queueing);
  return object;
}

std::string digest_text(const ApiKeyDigest& digest) {
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

void put_expiry(Json& object, const std::optional<DateTime>& time) {
  if (time) object["expires"] = absl::FormatCivilTime(time->civil) + (time->is_utc ? "Z" : "");
}

Json key_json(const ApiKey& key) {
  Json object = {{"name", key.name}, {"sha256", digest_text(key.digest)}};
  if (!key.active) object["is_active"] = false;
  put_expiry(object, key.expires);
  put_if_any(object, "origins", key.origins);
  put_if_any(object, "cidr_list", networks_json(key.networks));
  put_if_any(object, "domains", key.domains);
  put_entitlement(object, key.entitlement);
  put_allowance(object, "per_visitor", key.per_visitor);
  return object;
}

Json top_up_json(const TopUp& top_up) {
  Json object = {{"units", top_up.units}, {"date", absl::FormatCivilTime(top_up.date)}};
  put_if_any(object, "domain", top_up.domain);
  put_if_any(object, "description", top_up.description);
  return object;
}

Json key_places_json(const std::string& first, std::vector<std::string> more) {
  if (more.empty()) return first;
  more.insert(more.begin(), first);
  return more;
}

Json identity_json(const Identity& identity) {
  Json object = {{"header", key_places_json(identity.header, identity.more_headers)},
                 {"parameter", key_places_json(identity.parameter, identity.more_parameters)}};
  put_if_any(object, "path_prefix", identity.path_prefix.value);
  return object;
}

Json consumer_json(const Consumer& consumer) {
  Json object = {{"name", consumer.name}};
  put_if_any(object, "username", consumer.username);
  put_if_any(object, "id", consumer.id);
  if (!consumer.active) object["is_active"] = false;
  put_if_any(object, "api_key_sha256", list_json(consumer.api_keys, digest_text));
  put_if_any(object, "keys", list_json(consumer.keys, key_json));
  put_expiry(object, consumer.expires);
  if (consumer.billing_day != 1) object["billing_day"] = consumer.billing_day;
  put_if_any(object, "top_ups", list_json(consumer.top_ups, top_up_json));
  put_entitlement(object, consumer.entitlement);
  return object;
}

Json group_json(const Group& group) {
  Json object = {{"name", group.name}, {"members", group.members}};
  put_if_any(object, "quota_tier", group.tier);
  return object;
}

Json channel_json(const Channel& channel) {
  Json object = {{"name", channel.name}, {"url_path", channel.url_path}};
  put_choice(object, "protocol", std::optional(channel.protocol), kProtocolNames);
  put_if_any(object, "host", channel.host);
  put_if_any(object, "methods", channel.methods);
  put_choice(object, "kind", channel.kind, kRequestKindNames);
  put_if_any(object, "grid", channel.grid);
  if (channel.server != ServerSoftware::any) {
    put_choice(object, "server", std::optional(channel.server), kServerSoftwareNames);
  }
  put_if_set(object, "block_size", channel.block_size);
  put_if_set(object, "file_size", channel.file_size);
  if (channel.free) object["free"] = true;
  if (channel.pool) object["pool"] = channel.pool->value;
  put_entitlement(object, channel.entitlement);
  return object;
}

Json domain_json(const Domain& domain) {
  Json object = {{"name", domain.name}};
  put_settings(object, domain.settings);
  put_if_any(object, "channels", list_json(domain.channels, channel_json));
  return object;
}

}  // namespace

std::string rate_text(Rate rate) {
  const Units divisor = std::gcd(rate.units(), rate.period());
  const Units units = rate.units() / divisor;
  const Micros period = rate.period() / divisor;
  constexpr std::array<std::pair<Micros, const char*>, 4> kUnits = {
      {{kSecond, "second"}, {kMinute, "minute"}, {kHour, "hour"}, {kDay, "day"}}};
  for (const auto& [length, name] : kUnits) {
    if (length % period == 0) return fmt::format("{}/{}", units * (length / period), name);
  }
  if (period % kSecond == 0) return fmt::format("{}/{}s", units, period / kSecond);
  return fmt::format("{}/{}.{:06}s", units, period / kSecond, period % kSecond);
}

Json location_json(const LocationWeights& grid) {
  const auto [west, south, east, north] = grid.extent;
  return {{"crs", grid.crs},
          {"extent", {west, south, east, north}},
          {"outside", grid.outside},
          {"weights", grid.weights}};
}

std::string duration_text(Micros duration) {
  return duration == 0 ? "0s" : absl::FormatDuration(absl::Microseconds(duration));
}

std::string time_of_day_text(int minutes) {
  return fmt::format("{:02}:{:02}", minutes / 60, minutes % 60);
}

Json range_json(const Allowance& allowance, const std::optional<Hours>& hours, bool disallowed) {
  Json range = {{"is_all_day", !hours}, {"disallowed", disallowed}};
  if (hours) {
    range["time_from"] = time_of_day_text(hours->from);
    range["time_to"] = time_of_day_text(hours->to);
  }
  range.update(allowance_json(allowance));
  return range;
}

Json rule_json(const Rule& rule) {
  Json ranges = Json::array();
  for (const TimeRange& range : rule.time_ranges) {
    if (range.disabled) continue;
    ranges.push_back(range_json(range.allowance, range.hours, range.disallowed));
  }
  Json object = {{"cidr_list", networks_json(rule.networks)},
                 {"domains", rule.domains},
                 {"time_range", ranges}};
  put_if_any(object, "name", rule.name);
  put_if_any(object, "origins", rule.origins);
  put_if_any(object, "user_agents", rule.user_agents);
  return object;
}

std::string write_policy(const PolicyDefinition& policy) {
  Json top = {{"timezone", policy.timezone.value},
              {"identity", identity_json(policy.identity)},
              {"prices_path", policy.prices_path},
              {"anonymous",
               {{"ipv4_prefix", policy.anonymous.ipv4_prefix},
                {"ipv6_prefix", policy.anonymous.ipv6_prefix}}}};
  put_entitlement(top["anonymous"], policy.anonymous.entitlement);
  put_queueing(top["anonymous"], policy.anonymous.queueing);
  put_allowance(top["anonymous"], "per_network", policy.anonymous.per_network);
  put_allowance(top["anonymous"], "together", policy.anonymous.together);
  put_if_any(top, "default_tier", policy.default_tier.value);
  put_choice(top, "unmatched", policy.unmatched, kUnmatchedNames);
  put_if_any(top, "domain_header", policy.domain_header);
  put_if_any(top, "trusted_proxies", networks_json(policy.trusted_proxies));
  put_settings(top, policy.defaults);
  const auto is_priced_by_host = [](const DomainSettings& settings) {
    return settings.cost_model || settings.adjust_estimate;
  };
  if (is_priced_by_host(policy.defaults)) top[kPricedByHost].push_back(nullptr);
  for (const Domain& domain : policy.domains) {
    if (is_priced_by_host(domain.settings)) top[kPricedByHost].push_back(domain.name);
  }
  for (const Grid& grid : policy.grids) top["grids"][grid.name] = grid.resolutions;
  put_if_any(top, "pools", list_json(policy.pools, pool_json));
  put_if_any(top, "quota_tier", list_json(policy.tiers, tier_json));
  put_if_any(top, "domains", list_json(policy.domains, domain_json));
  put_if_any(top, "channel_rest", list_json(policy.channels, channel_json));
  put_if_any(top, "groups", list_json(policy.groups, group_json));
  put_if_any(top, "security", list_json(policy.consumers, consumer_json));
  return top.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tilegate::policy_file
