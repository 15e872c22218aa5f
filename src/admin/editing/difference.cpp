#include "admin/editing/difference.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

namespace tilegate::admin {
namespace {

bool is_list_of_entries(const TreeNode* node) {
  if (node == nullptr || node->kind == TreeNode::Kind::null) return true;
  return node->kind == TreeNode::Kind::list &&
         std::none_of(node->children.begin(), node->children.end(),
                      [](const TreeNode* item) { return item->text_under("name").empty(); });
}

void compare_section(std::string_view section, const TreeNode* before, const TreeNode* after,
                     std::vector<Difference>& found) {
  const TreeNode* old_value = member_of(before, section);
  const TreeNode* new_value = member_of(after, section);
  if (same_tree(old_value, new_value)) return;
  if (!is_list_of_entries(old_value) || !is_list_of_entries(new_value)) {
    found.push_back({section, "", old_value, new_value});
    return;
  }
  absl::flat_hash_map<std::string_view, const TreeNode*> unmatched;
  for (const TreeNode* item : items_under(before, section)) {
    unmatched.emplace(item->text_under("name"), item);
  }
  for (const TreeNode* item : items_under(after, section)) {
    const std::string_view name = item->text_under("name");
    const TreeNode* old = std::exchange(unmatched[name], nullptr);
    if (!same_tree(old, item)) found.push_back({section, name, old, item});
  }
  for (const TreeNode* item : items_under(before, section)) {
    const std::string_view name = item->text_under("name");
    if (unmatched[name] != nullptr) found.push_back({section, name, item, nullptr});
  }
}

Json shown_yaml(const TreeNode* node, std::string_view key) {
  if (node == nullptr) return nullptr;
  Draft draft;
  return render_yaml(*draft.from_json(tree_json(*node, key), nullptr), "").text;
}

std::string_view tier_name_of(const detail::Plan* plan) {
  return plan != nullptr && plan->tier() != nullptr ? plan->tier()->name : std::string_view();
}

void find_affected(const Snapshot& before, const Snapshot& after, Impact& impact) {
  absl::flat_hash_set<std::string_view> tiers;
  absl::flat_hash_set<std::string_view> names;
  for (const Difference& each : differences(*before.edited().document, *after.edited().document)) {
    if (each.section == "quota_tier") tiers.insert(each.name);
    if (each.section == "security") names.insert(each.name);
    if (each.section == "anonymous") impact.anonymous = true;
  }
  for (const std::string_view tier : tiers) {
    for (const TierUser& user : after.users_of(tier)) {
      if (user.kind == "consumer") names.insert(user.name);
      if (user.kind == "anonymous") impact.anonymous = true;
    }
  }
  for (const detail::Account& account : after.policy()->compiled().accounts) {
    const detail::Account* old = before.account(account.consumer->name);
    if (old != nullptr && old->plan != nullptr && account.plan == nullptr) {
      impact.unlimited.push_back(account.consumer->name);
    }
    const std::string_view tier = tier_name_of(account.plan);
    if (old == nullptr || tier_name_of(old->plan) != tier || tiers.contains(tier)) {
      names.insert(account.consumer->name);
    }
  }
  impact.consumers = {names.begin(), names.end()};
  std::sort(impact.consumers.begin(), impact.consumers.end());
}

}  // namespace

std::vector<Difference> differences(const Document& before, const Document& after) {
  std::vector<Difference> found;
  for (const TreeNode* root : {after.root, before.root}) {
    for (std::size_t i = 0; root->kind == TreeNode::Kind::mapping && i < root->children.size();
         i += 2) {
      const std::string& section = root->children[i]->text;
      if (root == before.root && member_of(after.root, section) != nullptr) continue;
      compare_section(section, before.root, after.root, found);
    }
  }
  return found;
}

Json differences_json(const std::vector<Difference>& found) {
  constexpr std::size_t kMostShown = 100;
  Json items = Json::array();
  for (const Difference& each : found) {
    if (items.size() == kMostShown) break;
    items.push_back({{"section", each.section},
                     {"name", each.name},
                     {"before", shown_yaml(each.before, each.section)},
                     {"after", shown_yaml(each.after, each.section)}});
  }
  return {{"total", found.size()}, {"items", std::move(items)}};
}

Impact impact_of(const Snapshot& before, const Snapshot& after, CounterStore* store, Instant now) {
  Impact impact;
  find_affected(before, after, impact);
  const std::vector<std::string>& names = impact.consumers;
  UsageQuery query;
  if (names.size() == 1) query.consumer = names.front();
  const bool is_deleted = names.size() == 1 && after.account(names.front()) == nullptr;
  if (store == nullptr || names.empty() || is_deleted) return impact;

  auto report = catch_errors([&] { return report_usage(after.policy(), *store, query, now); });
  impact.store = report.status();
  if (!report.ok()) return impact;
  const auto has_room = [](const QuotaUse& use) {
    return use.used < use.quota.limit || use.quota.on_exceed == OnExceed::allow;
  };
  for (UsageRow& row : report->rows) {
    if (!std::binary_search(names.begin(), names.end(), row.consumer)) continue;
    row.quotas.erase(std::remove_if(row.quotas.begin(), row.quotas.end(), has_room),
                     row.quotas.end());
    if (!row.quotas.empty()) impact.exhausted.push_back(std::move(row));
  }
  return impact;
}

}  // namespace tilegate::admin
