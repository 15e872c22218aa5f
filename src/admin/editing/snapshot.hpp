#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "admin/editing/render.hpp"
#include "admin/lookup.hpp"
#include "policy/files.hpp"

namespace tilegate::admin {

enum class EntryKind : std::uint8_t { tier, consumer, group, domain, channel };

std::string_view to_string(EntryKind kind);
/// The key of the top level that lists them. For channels, it is that of the domain `default`.
std::string_view section_of(EntryKind kind);

struct EntryId {
  EntryKind kind = EntryKind::tier;
  std::string name;
  std::string domain = {};  ///< Of a channel.
};

/// A named item of one of a policy's lists, as it is written.
struct PolicyEntry {
  std::string_view name;
  const TreeNode* node = nullptr;
  const Document* document = nullptr;
  std::string_view list;  ///< The key that its list stands under.

  Origin origin() const { return {document->file, node->line, node->column}; }
};

/// A valid policy together with its files. Immutable, and so thread-safe.
class Snapshot {
 public:
  Snapshot(std::shared_ptr<const Policy> policy, policy_file::Documents documents,
           FileContent edited);

  const std::shared_ptr<const Policy>& policy() const { return policy_; }
  const policy_file::Documents& documents() const { return documents_; }
  const FileContent& edited() const { return edited_; }

  /// Channels are in order of precedence, and all others by name.
  const std::vector<PolicyEntry>& entries(EntryKind kind, std::string_view domain = {}) const;
  /// Null if there is none.
  const PolicyEntry* find(const EntryId& id) const;
  bool is_editable(const PolicyEntry& entry) const {
    return entry.document == edited_.document.get();
  }

  /// Null if the policy does not list this name.
  const detail::Account* account(std::string_view name) const;
  /// A consumer is listed once, however many of its keys name the tier.
  const std::vector<TierUser>& users_of(std::string_view tier) const;
  std::vector<std::string> groups_of(std::string_view consumer) const;

  /// The edited file's tree, with `entry` in the place of `id`. A null `entry` removes it.
  const TreeNode* with_entry(Draft& draft, const EntryId& id, const TreeNode* entry) const;

 private:
  void index(const Document& document);
  void index_list(const Document& document, const TreeNode* parent, std::string_view key,
                  EntryKind kind, std::string_view domain = {});

  std::shared_ptr<const Policy> policy_;
  policy_file::Documents documents_;
  FileContent edited_;
  std::map<std::pair<EntryKind, std::string_view>, std::vector<PolicyEntry>> lists_;
  absl::flat_hash_map<std::string_view, const detail::Account*> accounts_;
  absl::flat_hash_map<std::string_view, std::vector<TierUser>> tier_users_;
};

/// The SHA-256 digest, in hexadecimal.
std::string digest_text(std::string_view bytes);

}  // namespace tilegate::admin
