#include "admin/editing/snapshot.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "tilegate/policy/api_key.hpp"

namespace tilegate::admin {
namespace {

/// The keys of the top level, in the order of `EntryKind`.
constexpr std::array<std::string_view, 5> kSections = {"quota_tier", "security", "groups",
                                                       "domains", "channel_rest"};

}  // namespace

std::string_view to_string(EntryKind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"tier", "consumer", "group", "domain",
                                                      "channel"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view section_of(EntryKind kind) { return kSections[static_cast<std::size_t>(kind)]; }

std::string digest_text(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(digest_api_key(bytes), ""));
}

Snapshot::Snapshot(std::shared_ptr<const Policy> policy, policy_file::Documents documents,
                   FileContent edited)
    : policy_(std::move(policy)), documents_(std::move(documents)), edited_(std::move(edited)) {
  for (const auto& [path, document] : documents_) index(*document);
  for (auto& [key, list] : lists_) {
    if (key.first == EntryKind::channel) continue;
    std::sort(list.begin(), list.end(),
              [](const PolicyEntry& a, const PolicyEntry& b) { return a.name < b.name; });
  }
  accounts_.reserve(policy_->compiled().accounts.size());
  for (const detail::Account& each : policy_->compiled().accounts) {
    accounts_.emplace(each.consumer->name, &each);
  }
  for_each_tier_user(*policy_, [this](std::string_view tier, const TierUser& user) {
    std::vector<TierUser>& users = tier_users_[tier];
    const bool is_listed = !user.key.empty() && !users.empty() && users.back().name == user.name;
    if (!is_listed) users.push_back(user);
  });
}

void Snapshot::index(const Document& document) {
  const TreeNode* root = document.root;
  for (const TreeNode* domain : items_under(root, "domains")) {
    index_list(document, domain, "channels", EntryKind::channel, domain->text_under("name"));
  }
  for (std::size_t i = 0; i < kSections.size(); ++i) {
    const auto kind = static_cast<EntryKind>(i);
    index_list(document, root, kSections[i], kind,
               kind == EntryKind::channel ? detail::kDefaultDomain : "");
  }
  index_list(document, root, "channel_soap", EntryKind::channel, detail::kDefaultDomain);
}

void Snapshot::index_list(const Document& document, const TreeNode* parent, std::string_view key,
                          EntryKind kind, std::string_view domain) {
  std::vector<PolicyEntry>& list = lists_[{kind, domain}];
  for (const TreeNode* item : items_under(parent, key)) {
    if (item->kind != TreeNode::Kind::mapping) continue;
    list.push_back({item->text_under("name"), item, &document, key});
  }
}

const std::vector<PolicyEntry>& Snapshot::entries(EntryKind kind, std::string_view domain) const {
  static const std::vector<PolicyEntry> kNone;
  const auto found = lists_.find({kind, domain});
  return found != lists_.end() ? found->second : kNone;
}

const PolicyEntry* Snapshot::find(const EntryId& id) const {
  for (const PolicyEntry& entry : entries(id.kind, id.domain)) {
    if (entry.name == id.name) return &entry;
  }
  return nullptr;
}

const detail::Account* Snapshot::account(std::string_view name) const {
  const auto found = accounts_.find(name);
  return found != accounts_.end() ? found->second : nullptr;
}

const std::vector<TierUser>& Snapshot::users_of(std::string_view tier) const {
  static const std::vector<TierUser> kNone;
  const auto found = tier_users_.find(tier);
  return found != tier_users_.end() ? found->second : kNone;
}

std::vector<std::string> Snapshot::groups_of(std::string_view consumer) const {
  std::vector<std::string> names;
  for (const Group& group : policy_->definition().groups) {
    if (std::find(group.members.begin(), group.members.end(), consumer) != group.members.end()) {
      names.push_back(group.name);
    }
  }
  return names;
}

const TreeNode* Snapshot::with_entry(Draft& draft, const EntryId& id, const TreeNode* entry) const {
  const TreeNode& root = *edited_.document->root;
  const PolicyEntry* old = find(id);
  const PolicyEntry* domain = find({EntryKind::domain, id.domain});
  std::string_view list = section_of(id.kind);
  if (domain != nullptr) list = "channels";
  if (old != nullptr) list = old->list;
  if (domain == nullptr || list != "channels") return draft.with_entry(root, list, id.name, entry);
  return draft.with_entry(root, "domains", id.domain,
                          draft.with_entry(*domain->node, list, id.name, entry));
}

}  // namespace tilegate::admin
