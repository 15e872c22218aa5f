#include <absl/strings/ascii.h>

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "policy/read.hpp"
#include "policy/restrictions.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::policy_file {
namespace {

/// Appends each entry of a list of named things.
template <typename Entry>
void read_entries(const Value& list, const Shape& shape, std::vector<Entry>& entries,
                  void (*read)(const Fields&, Entry&)) {
  if (list.empty()) return;
  if (!list.expect(TreeNode::Kind::list, "start each entry with `- name:`")) {
    list.report().mark_incomplete();
    return;
  }
  for (const Value& item : list.items()) {
    const Fields fields(item, shape);
    Entry entry;
    entry.name = fields.required("name");
    entry.origin = item.origin();
    read(fields, entry);
    if (!entry.name.empty()) entries.push_back(std::move(entry));
  }
}

Entitlement read_entitlement(const Fields& fields, std::vector<Rule> rules) {
  const Value tier = fields["quota_tier"];
  return {tier.text().value_or(""), std::move(rules), tier.origin()};
}

/// No message shows the text, which may be the key itself.
std::optional<ApiKeyDigest> read_digest(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  const std::string hex = folded(*text);
  ApiKeyDigest digest{};
  if (hex.size() != 2 * digest.size() || hex.find_first_not_of("0123456789abcdef") != hex.npos) {
    value.error("`api_key_sha256` is not a digest of 64 hexadecimal digits",
                "if this is the key itself, replace it with what `tilegate key -` makes of it");
    return std::nullopt;
  }
  for (std::size_t i = 0; i < digest.size(); ++i) {
    std::from_chars(&hex[2 * i], &hex[2 * i] + 2, digest[i], 16);
  }
  if (digest == digest_api_key("")) {
    value.error("`api_key_sha256` is the digest of an empty key", "make one with `tilegate key`");
    return std::nullopt;
  }
  return digest;
}

void read_tier(const Fields& fields, Tier& tier) {
  tier.description = fields["description"].text().value_or("");
  tier.rules = read_rules_or_short_form(fields, "rules");
  tier.cost = read_cost(fields["cost"]);
  tier.queueing = read_queueing(fields);
}

void read_consumer(const Fields& fields, Consumer& consumer) {
  consumer.entitlement = read_entitlement(fields, read_rules(fields["rate_limiting"]));
  consumer.username = fields["username"].text().value_or("");
  consumer.id = fields["id"].text().value_or("");
  consumer.active =
      fields["is_active"].flag().value_or(true) && !is_switched_off(*fields.mapping().node());
  for (const Value& item : fields["api_key_sha256"].items()) {
    if (const auto digest = read_digest(item)) consumer.api_keys.push_back(*digest);
  }
}

void read_group(const Fields& fields, Group& group) {
  group.tier = fields["quota_tier"].text().value_or("");
  group.members = fields["members"].texts();
}

std::vector<std::string> read_methods(const Value& list) {
  std::vector<std::string> methods;
  for (const Value& item : list.items()) {
    const std::optional<std::string> text = item.text();
    if (!text) continue;
    const std::string word = folded(*text);
    if (word.empty() || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != word.npos) {
      item.reject("an HTTP method", "list them like [GET, POST]");
    } else {
      methods.push_back(absl::AsciiStrToUpper(word));
    }
  }
  return methods;
}

void read_channel(const Fields& fields, Channel& channel) {
  channel.url_path = fields.required("url_path");
  if (channel.url_path.empty()) channel.url_path = "/";
  channel.protocol = fields["protocol"]
                         .choice<Protocol>({"none", "ows", "ogcapi", "arcgis"})
                         .value_or(Protocol::path_template);
  channel.host = fields["host"].text().value_or("");
  channel.methods = read_methods(fields["methods"]);
  channel.kind = fields["kind"].choice<RequestKind>(kRequestKindNames);
  channel.grid = fields["grid"].text().value_or("");
  channel.server =
      fields["server"].choice<ServerSoftware>(kServerSoftwareNames).value_or(ServerSoftware::any);
  channel.bytes_per_unit = fields["bytes_per_unit"].whole(1);
  channel.file_size = fields["file_size"].whole(1);
  channel.free = fields["free"].flag().value_or(false);
  channel.pool = read_pool_name(fields["pool"]);
  channel.entitlement = read_entitlement(fields, read_rules(fields["rate_limiting"]));
}

/// Zato refuses every request to a channel that is not active, and so does this.
void read_enmasse_channel(const Fields& fields, Channel& channel) {
  read_channel(fields, channel);
  const TreeNode& entry = *fields.mapping().node();
  if (!is_switched_off(entry)) return;
  Rule refuse_all;
  refuse_all.origin = channel.origin;
  TimeRange& always = refuse_all.time_ranges.emplace_back();
  always.origin = channel.origin;
  always.disallowed = true;
  channel.entitlement = {"", {std::move(refuse_all)}, channel.origin};
  channel.free = false;
  // An active channel may have the same path for another method.
  const std::string method = absl::AsciiStrToUpper(folded(entry.text_under("method")));
  if (channel.methods.empty() && !method.empty()) channel.methods = {method};
}

Misplaced misplaced_limits(std::string_view remedy) {
  return {{"limit", "limit_unit", "quotas", "rate", "burst", "overdraft", "rules"}, remedy};
}

Misplaced misplaced_own_limits() {
  return misplaced_limits("put it under `rate_limiting`, or in a tier that `quota_tier` names");
}

Misplaced misplaced_tier() { return {{"tier"}, "name the tier with `quota_tier`"}; }

Misplaced misplaced_queueing() {
  return {queueing_keys(), "put it in the tier of the callers whom it is meant for"};
}

Misplaced misplaced_api_key() {
  return {{"api_key", "api_keys"},
          "a policy holds no keys: put what `tilegate key -` makes of it under `api_key_sha256`"};
}

Shape channel_shape(OtherKeys others) {
  return {"a channel",
          {"name", "url_path", "protocol", "host", "methods", "kind", "grid", "free", "quota_tier",
           "rate_limiting", "pool", "server", "bytes_per_unit", "file_size"},
          others,
          // Outside an enmasse section, `method` is a slip for `methods`.
          others == OtherKeys::skip ? Keys{"method", "description", "is_active", "should_delete"}
                                    : Keys{"description"},
          {misplaced_own_limits(), misplaced_tier(), misplaced_queueing()},
          "close a channel with `rate_limiting: {disallowed: true}`"};
}

void read_domain(const Fields& fields, Domain& domain) {
  static const Shape kChannel = channel_shape(OtherKeys::refuse);
  read_entries(fields["channels"], kChannel, domain.channels, read_channel);
  read_domain_settings(fields, domain.settings);
}

void read_grids(const Value& value, std::vector<Grid>& grids) {
  for (const auto& [key, levels] :
       value.entries("write them like `national: [4000, 2000, 1000]`")) {
    Grid& grid = grids.emplace_back(Grid{key.node()->text, {}, key.origin()});
    for (const Value& level : levels.items()) {
      if (const auto resolution = level.positive_number()) grid.resolutions.push_back(*resolution);
    }
    if (grid.resolutions.empty() && !levels.empty()) grid.resolutions = {1};
  }
}

void read_anonymous(const Value& value, Anonymous& anonymous) {
  static const Shape kShape = {
      "`anonymous`",
      Keys{"quota_tier", "rate_limiting", "ipv4_prefix", "ipv6_prefix"} + short_form_keys() +
          queueing_keys(),
      OtherKeys::refuse,
      {},
      {},
      "remove `anonymous` to refuse these callers, or write `disallowed: true`"};
  if (!value.present()) return;
  const Fields fields(value, kShape);
  anonymous.origin = value.key_origin();
  anonymous.entitlement =
      read_entitlement(fields, read_rules_or_short_form(fields, "rate_limiting"));
  anonymous.queueing = read_queueing(fields);
  const auto ipv4 = fields["ipv4_prefix"].whole(0, 32);
  const auto ipv6 = fields["ipv6_prefix"].whole(0, 128);
  if (ipv4) anonymous.ipv4_prefix = static_cast<int>(*ipv4);
  if (ipv6) anonymous.ipv6_prefix = static_cast<int>(*ipv6);
}

void read_text_into(const Value& value, std::string& setting) {
  if (std::optional<std::string> text = value.text()) setting = std::move(*text);
}

void read_setting(const Value& value, Setting& setting) {
  if (std::optional<std::string> text = value.text()) setting = {std::move(*text), value.origin()};
}

void read_identity(const Value& value, Identity& identity) {
  static const Shape kShape = {"`identity`", {"header", "parameter"}};
  const Fields fields(value, kShape);
  // Whoever writes `parameter: null` wants keys kept out of URLs, not the default.
  if (fields["header"].written()) identity.header = fields["header"].text().value_or("");
  if (fields["parameter"].written()) identity.parameter = fields["parameter"].text().value_or("");
}

void read_lists(const Fields& top, PolicyDefinition& policy) {
  static const Shape kTier = {
      "a tier",
      Keys{"name", "description", "rules", "cost"} + short_form_keys() + queueing_keys(),
      OtherKeys::refuse,
      {},
      {},
      "refuse everyone on a tier with `disallowed: true`"};
  static const Shape kConsumer = {
      "a consumer",
      {"name", "quota_tier", "rate_limiting", "api_key_sha256", "username", "id", "is_active"},
      OtherKeys::skip,
      {"type", "description", "should_delete"},
      {misplaced_own_limits(), misplaced_tier(), misplaced_api_key(), misplaced_queueing()},
      "write `is_active: false` to shut the consumer out"};
  static const Shape kGroup = {
      "a group",
      {"name", "quota_tier", "members"},
      OtherKeys::skip,
      {"description"},
      {misplaced_limits("put it in a tier that `quota_tier` names"), misplaced_tier(),
       misplaced_queueing()},
      "write `is_active: false` on each member, or name a `quota_tier` that has `disallowed: "
      "true`"};
  static const Shape kDomain = {
      "a domain",
      Keys{"name", "channels"} + domain_setting_keys(),
      OtherKeys::refuse,
      {"description"},
      {},
      "close each of its channels with `rate_limiting: {disallowed: true}`"};
  static const Shape kEnmasseChannel = channel_shape(OtherKeys::skip);

  read_entries(top["quota_tier"], kTier, policy.tiers, read_tier);
  read_entries(top["security"], kConsumer, policy.consumers, read_consumer);
  read_entries(top["groups"], kGroup, policy.groups, read_group);
  read_entries(top["domains"], kDomain, policy.domains, read_domain);
  read_entries(top["channel_rest"], kEnmasseChannel, policy.channels, read_enmasse_channel);
  read_entries(top["channel_soap"], kEnmasseChannel, policy.channels, read_enmasse_channel);
  read_entries(top["pools"], pool_shape(), policy.pools, read_pool);
  read_grids(top["grids"], policy.grids);
  for (const Network& proxy : read_networks(top["trusted_proxies"])) {
    policy.trusted_proxies.push_back(proxy);
  }
}

}  // namespace

const Keys& policy_setting_keys() {
  static const Keys kKeys = Keys{"anonymous", "default_tier",  "timezone",   "unmatched",
                                 "identity",  "domain_header", "prices_path"} +
                            domain_setting_keys();
  return kKeys;
}

const Shape& policy_shape() {
  static const Shape kShape = {
      "a policy",
      Keys{"quota_tier", "security", "groups", "domains", "channel_rest", "channel_soap", "grids",
           "pools", "trusted_proxies", "include"} +
          policy_setting_keys(),
      OtherKeys::skip_sections,
      {"x-*"},
      {},
      "list each consumer to shut out under `security`, with `is_active: false`"};
  return kShape;
}

void read_policy(const Fields& top, PolicyDefinition& policy) {
  read_lists(top, policy);
  read_domain_settings(top, policy.defaults);
  read_anonymous(top["anonymous"], policy.anonymous);
  read_setting(top["default_tier"], policy.default_tier);
  read_setting(top["timezone"], policy.timezone);
  read_identity(top["identity"], policy.identity);
  read_text_into(top["domain_header"], policy.domain_header);
  read_text_into(top["prices_path"], policy.prices_path);
  if (const auto unmatched = top["unmatched"].choice<Unmatched>({"refuse", "allow"})) {
    policy.unmatched = unmatched;
  }
}

}  // namespace tilegate::policy_file
