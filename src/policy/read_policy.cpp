#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "policy/choices.hpp"
#include "policy/read.hpp"
#include "policy/restrictions.hpp"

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
  // Not for each of many small files, which would move the entries again and again.
  if (entries.size() < list.node()->children.size()) {
    entries.reserve(entries.size() + list.node()->children.size());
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

void read_tier(const Fields& fields, Tier& tier) {
  tier.description = fields["description"].text().value_or("");
  tier.rules = read_rules_or_short_form(fields, "rules");
  tier.cost = read_cost(fields["cost"]);
  tier.queueing = read_queueing(fields);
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
  channel.protocol =
      fields["protocol"].choice<Protocol>(kProtocolNames).value_or(Protocol::path_template);
  channel.host = fields["host"].text().value_or("");
  channel.methods = read_methods(fields["methods"]);
  channel.kind = fields["kind"].choice<RequestKind>(kRequestKindNames);
  channel.grid = fields["grid"].text().value_or("");
  channel.server =
      fields["server"].choice<ServerSoftware>(kServerSoftwareNames).value_or(ServerSoftware::any);
  channel.block_size = fields["block_size"].whole(1);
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

Shape channel_shape(OtherKeys others) {
  return {"a channel",
          {"name", "url_path", "protocol", "host", "methods", "kind", "grid", "free", "quota_tier",
           "rate_limiting", "pool", "server", "block_size", "file_size"},
          "close a channel with `rate_limiting: {disallowed: true}`",
          // Outside an enmasse section, `method` is a slip for `methods`.
          others == OtherKeys::skip ? Keys{"method", "description", "is_active", "should_delete"}
                                    : Keys{"description"},
          {misplaced_own_limits(), misplaced_tier(), misplaced_queueing()},
          others};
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
      Keys{"quota_tier", "rate_limiting", "ipv4_prefix", "ipv6_prefix", "per_network", "together"} +
          short_form_keys() + queueing_keys(),
      "remove `anonymous` to refuse these callers, or write `disallowed: true`"};
  if (!value.present()) return;
  const Fields fields(value, kShape);
  anonymous.origin = value.key_origin();
  anonymous.entitlement =
      read_entitlement(fields, read_rules_or_short_form(fields, "rate_limiting"));
  anonymous.queueing = read_queueing(fields);
  anonymous.per_network = read_stacked_allowance(fields["per_network"]);
  anonymous.together = read_stacked_allowance(fields["together"]);
  const auto ipv4 = fields["ipv4_prefix"].whole(0, 32);
  const auto ipv6 = fields["ipv6_prefix"].whole(0, 128);
  if (ipv4) anonymous.ipv4_prefix = static_cast<int>(*ipv4);
  if (ipv6) anonymous.ipv6_prefix = static_cast<int>(*ipv6);
}

void read_setting(const Value& value, Setting& setting) {
  if (std::optional<std::string> text = value.text()) setting = {std::move(*text), value.origin()};
}

/// Whoever writes `parameter: null` wants keys kept out of URLs, not the default.
void read_key_places(const Value& list, std::string& first, std::vector<std::string>& more) {
  if (!list.written()) return;
  more = list.texts();
  more.erase(std::remove(more.begin(), more.end(), ""), more.end());
  first = more.empty() ? "" : more.front();
  if (!more.empty()) more.erase(more.begin());
}

void read_identity(const Value& value, Identity& identity) {
  static const Shape kShape = {"`identity`", {"header", "parameter", "path_prefix"}};
  const Fields fields(value, kShape);
  read_key_places(fields["header"], identity.header, identity.more_headers);
  read_key_places(fields["parameter"], identity.parameter, identity.more_parameters);
  read_setting(fields["path_prefix"], identity.path_prefix);
}

void read_lists(const Fields& top, PolicyDefinition& policy) {
  static const Shape kTier = {
      "a tier", Keys{"name", "description", "rules", "cost"} + short_form_keys() + queueing_keys(),
      "refuse everyone on a tier with `disallowed: true`"};
  static const Shape kGroup = {
      "a group",
      {"name", "quota_tier", "members"},
      "write `is_active: false` on each member, or name a `quota_tier` that has `disallowed: "
      "true`",
      {"description"},
      {misplaced_limits("put it in a tier that `quota_tier` names"), misplaced_tier(),
       misplaced_queueing()},
      OtherKeys::skip};
  static const Shape kDomain = {
      "a domain",
      Keys{"name", "channels"} + domain_setting_keys(),
      "close each of its channels with `rate_limiting: {disallowed: true}`",
      {"description"}};
  static const Shape kEnmasseChannel = channel_shape(OtherKeys::skip);

  read_entries(top["quota_tier"], kTier, policy.tiers, read_tier);
  read_entries(top["security"], consumer_shape(), policy.consumers, read_consumer);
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

Entitlement read_entitlement(const Fields& fields, std::vector<Rule> rules) {
  const Value tier = fields["quota_tier"];
  return {tier.text().value_or(""), std::move(rules), tier.origin()};
}

Misplaced misplaced_own_limits() {
  return misplaced_limits("put it under `rate_limiting`, or in a tier that `quota_tier` names");
}

Misplaced misplaced_tier() { return {{"tier"}, "name the tier with `quota_tier`"}; }

Misplaced misplaced_queueing() {
  return {queueing_keys(), "put it in the tier of the callers whom it is meant for"};
}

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
      "list each consumer to shut out under `security`, with `is_active: false`",
      {"x-*"},
      {},
      OtherKeys::skip_sections};
  return kShape;
}

void read_policy(const Fields& top, PolicyDefinition& policy) {
  read_lists(top, policy);
  read_domain_settings(top, policy.defaults);
  read_anonymous(top["anonymous"], policy.anonymous);
  read_setting(top["default_tier"], policy.default_tier);
  read_setting(top["timezone"], policy.timezone);
  read_identity(top["identity"], policy.identity);
  policy.domain_header = top["domain_header"].text().value_or(policy.domain_header);
  policy.prices_path = top["prices_path"].text().value_or(policy.prices_path);
  if (const auto unmatched = top["unmatched"].choice<Unmatched>(kUnmatchedNames)) {
    policy.unmatched = unmatched;
  }
}

}  // namespace tilegate::policy_file
