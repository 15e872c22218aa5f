#pragma once

// What all changes of the policy share: preconditions, dry runs and the answer.

#include <functional>
#include <optional>
#include <string>

#include "console/operations.hpp"

namespace tilegate::console {

/// The member of a body that holds what the console has to say, beside the entry's own keys.
inline constexpr const char* kConsoleMember = "x-console";

std::string etag_of(const admin::PolicyEntry& entry);
/// Checks `If-Match` and `If-None-Match`. `etag` is none for something that does not exist.
void require_preconditions(const Request& request, const std::optional<std::string>& etag);

/// The entry that the path names. Throws if the domain of a channel does not exist.
admin::EntryId entry_id(const Call& call, const admin::Snapshot& snapshot, admin::EntryKind kind);
const admin::PolicyEntry& require_entry(const admin::Snapshot& snapshot, const admin::EntryId& id);

struct Saved {
  admin::EditResult result;
  Json report;  ///< For `kConsoleMember`.
};

/// Makes the change, or with `dry_run` only checks it and reports its impact. Throws if it is
/// invalid. `locate` finds the request's own part in the new file, for pointers to its faults.
Saved save_edit(Call& call, admin::Edit& edit,
                const std::function<const admin::TreeNode*(const admin::Document&)>& locate);

/// Gives an entry's new value from its present one. Null is an entry that does not exist.
using Rewrite = std::function<Json(const admin::Snapshot& snapshot, Json entry)>;

/// The same for one entry. An empty `summary` says that it was added, changed or deleted.
Saved save_entry(Call& call, const admin::EntryId& id, const std::string& summary,
                 const Rewrite& rewrite);

/// `body` with the report, and with the entry's new `ETag` if it was saved.
Reply saved_reply(const Saved& saved, const admin::EntryId& id, Json body, int status);

}  // namespace tilegate::console
