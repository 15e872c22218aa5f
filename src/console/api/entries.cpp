#include <fmt/format.h>

#include "admin/text.hpp"
#include "console/api/details.hpp"
#include "console/api/saving.hpp"
#include "policy/yaml_text.hpp"

namespace tilegate::console {
namespace {

Json entry_body(const Call& call, const admin::Snapshot& snapshot, admin::EntryId id,
                const admin::PolicyEntry& entry) {
  Json body = admin::tree_json(*entry.node);
  id.name = entry.name;
  if (call.request.flag("details")) body[kConsoleMember] = entry_details(snapshot, id, entry);
  return body;
}

bool matches_search(const admin::PolicyEntry& entry, std::string_view wanted) {
  if (mentions(entry.name, wanted)) return true;
  for (const char* key : {"description", "username", "id"}) {
    if (mentions(entry.node->text_under(key), wanted)) return true;
  }
  return false;
}

void require_unused(const admin::Snapshot& snapshot, const admin::EntryId& id) {
  std::vector<std::string> users;
  if (id.kind == admin::EntryKind::tier) {
    for (const admin::TierUser& user : snapshot.users_of(id.name)) {
      users.push_back(user.name.empty()
                          ? fmt::format("`{}`", user.kind)
                          : fmt::format("the {} {}", user.kind, detail::quote(user.name)));
    }
  } else if (id.kind == admin::EntryKind::consumer) {
    for (const std::string& group : snapshot.groups_of(id.name)) {
      users.push_back("the group " + detail::quote(group));
    }
  }
  if (users.empty()) return;
  throw Problem(409, fmt::format("{} cannot be deleted while it is in use by {}",
                                 detail::quote(id.name), admin::some_of(users)));
}

}  // namespace

Reply list_entries(Call& call, admin::EntryKind kind) {
  const auto snapshot = call.site.snapshot();
  const admin::EntryId id = entry_id(call, *snapshot, kind);
  const std::string wanted = call.request.parameter("search");
  Page page(call.request);
  for (const admin::PolicyEntry& entry : snapshot->entries(kind, id.domain)) {
    if (!matches_search(entry, wanted)) continue;
    page.add([&] { return entry_body(call, *snapshot, id, entry); });
  }
  return json_reply(page.json());
}

Reply get_entry(Call& call, admin::EntryKind kind) {
  const auto snapshot = call.site.snapshot();
  const admin::EntryId id = entry_id(call, *snapshot, kind);
  const admin::PolicyEntry& entry = require_entry(*snapshot, id);
  return json_reply(entry_body(call, *snapshot, id, entry)).with("ETag", etag_of(entry));
}

Reply put_entry(Call& call, admin::EntryKind kind) {
  const admin::EntryId id = entry_id(call, *call.site.snapshot(), kind);
  if (call.request.body.empty()) throw Problem(400, "send the whole entry as the body");
  if (!policy_file::is_utf8(id.name)) throw Problem(400, "the name is not UTF-8");
  Json body = call.request.json_object();
  body.erase(kConsoleMember);
  if (!body.contains("name")) body["name"] = id.name;
  if (body["name"] != id.name) {
    throw Problem(422, "`name` must be the name in the path; an entry cannot be renamed");
  }
  const Saved saved = save_entry(call, id, "", [&](const auto&, const Json&) { return body; });
  return saved_reply(saved, id, admin::tree_json(*require_entry(*saved.result.after, id).node),
                     saved.result.before->find(id) == nullptr ? 201 : 200);
}

Reply delete_entry(Call& call, admin::EntryKind kind) {
  const admin::EntryId id = entry_id(call, *call.site.snapshot(), kind);
  const Saved saved = save_entry(call, id, "", [&](const admin::Snapshot& snapshot, const Json&) {
    require_entry(snapshot, id);
    require_unused(snapshot, id);
    return Json();
  });
  return saved_reply(saved, id, Json::object(), 200);
}

}  // namespace tilegate::console
