#include "console/api/details.hpp"

#include "admin/describe.hpp"
#include "admin/lookup.hpp"
#include "console/api/saving.hpp"
#include "policy/write.hpp"
#include "tilegate/clock.hpp"

namespace tilegate::console {
namespace {

/// The rules in one spelling, with every default filled in.
Json rules_json(const detail::Plan* plan) {
  Json rules = Json::array();
  if (plan == nullptr) return rules;
  for (const detail::Schedule& each : plan->schedules()) {
    rules.push_back(policy_file::rule_json(each.rule()));
  }
  return rules;
}

void add_limits(Json& details, const Policy& policy, const detail::Plan* plan) {
  details["tier"] = plan != nullptr && plan->tier() != nullptr ? Json(plan->tier()->name) : Json();
  details["rules"] = rules_json(plan);
  details["sample_tile_price"] = sample_price(policy, plan);
}

void add_tier_users(Json& details, const admin::Snapshot& snapshot, const std::string& tier) {
  constexpr std::size_t kMostOfEachKind = 20;
  std::map<std::string_view, std::size_t> counts;
  Json& users = details["used_by"] = Json::array();
  for (const admin::TierUser& user : snapshot.users_of(tier)) {
    if (++counts[user.kind] > kMostOfEachKind) continue;
    users.push_back({{"kind", user.kind}, {"name", user.name}, {"domain", user.domain}});
  }
  Json& totals = details["use_counts"] = Json::object();
  for (const auto& [kind, count] : counts) totals[std::string(kind)] = count;
}

void add_account(Json& details, const admin::Snapshot& snapshot, const detail::Account& account) {
  add_limits(details, *snapshot.policy(), account.plan);
  details["source"] = admin::source_name(account.source);
  details["source_group"] = account.group != nullptr ? Json(account.group->name) : Json();
  details["groups"] = snapshot.groups_of(account.consumer->name);
  details["active"] = account.consumer->active;
  details["expired"] = snapshot.policy()->compiled().terms_of(account.id()).expires <=
                       SystemClock().now().unix_seconds();
}

}  // namespace

Json sample_price(const Policy& policy, const detail::Plan* plan) {
  constexpr int kZoom = 14;
  const detail::ResolvedDomain& domain = policy.compiled().domains.front();
  const Price price = domain.pricing(plan).model->estimate(Tile{kZoom, 0, 0}).price;
  return {
      {"domain", domain.name}, {"zoom", kZoom}, {"quota", price.quota}, {"bucket", price.bucket}};
}

Json entry_details(const admin::Snapshot& snapshot, const admin::EntryId& id,
                   const admin::PolicyEntry& entry) {
  const Policy& policy = *snapshot.policy();
  Json details = {
      {"etag", etag_of(entry)},
      {"read_only", id.kind == admin::EntryKind::domain || !snapshot.is_editable(entry)},
      {"file", *entry.document->file},
      {"line", entry.node->line}};
  switch (id.kind) {
    case admin::EntryKind::tier:
      add_limits(details, policy, policy.compiled().find_tier(id.name));
      add_tier_users(details, snapshot, id.name);
      break;
    case admin::EntryKind::consumer:
      add_account(details, snapshot, *snapshot.account(id.name));
      break;
    case admin::EntryKind::group:
      add_limits(details, policy,
                 policy.compiled().find_tier(entry.node->text_under("quota_tier")));
      break;
    case admin::EntryKind::channel:
      add_limits(details, policy, admin::find_channel(policy, id.name)->plan);
      break;
    case admin::EntryKind::domain:
      break;
  }
  return details;
}

}  // namespace tilegate::console
