#include "console/api/saving.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "admin/describe.hpp"
#include "admin/editing/difference.hpp"
#include "admin/error.hpp"
#include "admin/usage_format.hpp"

namespace tilegate::console {
namespace {

using admin::EntryId;
using admin::EntryKind;
using admin::PolicyEntry;
using admin::Snapshot;
using admin::TreeNode;

constexpr std::size_t kMostListed = 100;

std::string entry_phrase(const EntryId& id) {
  return fmt::format("the {} {}", to_string(id.kind), detail::quote(id.name));
}

/// A proxy that compresses a reply makes its tag a weak one.
bool lists_etag(const std::string& header, const std::optional<std::string>& etag) {
  for (const auto part : absl::StrSplit(header, ',')) {
    const std::string tag(absl::StripAsciiWhitespace(part));
    if (etag && (tag == "*" || tag == *etag || tag == "W/" + *etag)) return true;
  }
  return false;
}

/// All errors, and the warnings that are about `subject`.
Json diagnostics_json(const admin::EditResult& result, const TreeNode* subject) {
  Json list = Json::array();
  for (const Diagnostic& each : result.diagnostics.all()) {
    const bool is_error = each.severity == Severity::error;
    const bool is_in_file = each.origin.file == result.document->file;
    const auto pointer =
        subject != nullptr && is_in_file ? admin::pointer_to(*subject, each.origin) : std::nullopt;
    if ((!is_error && !pointer) || list.size() == kMostListed) continue;
    list.push_back({{"severity", is_error ? "error" : "warning"},
                    {"cause", each.cause},
                    {"remedy", each.remedy},
                    {"place", admin::place_text(each.origin)},
                    {"pointer", pointer ? Json(*pointer) : Json()}});
  }
  return list;
}

Json names_json(std::vector<std::string> names) {
  const std::size_t total = names.size();
  names.resize(std::min(total, kMostListed));
  return {{"total", total}, {"items", std::move(names)}};
}

Json impact_json(Site& site, const admin::EditResult& result) {
  const auto store = admin::catch_errors([&] { return site.store(); });
  const Instant now = SystemClock().now();
  admin::Impact impact =
      admin::impact_of(*result.before, *result.after, store.ok() ? store->get() : nullptr, now);
  impact.store.Update(store.status());
  const admin::UsageReport report = {
      now.unix_seconds(), result.after->policy()->calendar().month(now.unix_seconds()), {}};
  Json exhausted = Json::array();
  for (const admin::UsageRow& row : impact.exhausted) {
    if (exhausted.size() < kMostListed) exhausted.push_back(admin::usage_json(row, report));
  }
  return {{"consumers", names_json(std::move(impact.consumers))},
          {"unlimited", names_json(std::move(impact.unlimited))},
          {"anonymous", impact.anonymous},
          {"exhausted", {{"total", impact.exhausted.size()}, {"items", std::move(exhausted)}}},
          {"store_error", impact.store.ok() ? Json() : Json(std::string(impact.store.message()))}};
}

void require_editable(const Snapshot& snapshot, const EntryId& id) {
  const PolicyEntry* holder = snapshot.find(id);
  if (holder == nullptr && id.kind == EntryKind::channel) {
    holder = snapshot.find({EntryKind::domain, id.domain});
  }
  if (holder == nullptr || snapshot.is_editable(*holder)) return;
  throw Problem(409, fmt::format("{} is read-only here, because the console writes only {}; see {}",
                                 entry_phrase(id), *snapshot.edited().document->file,
                                 admin::place_text(holder->origin())));
}

const TreeNode* item_named(const TreeNode* parent, std::string_view list, std::string_view name) {
  for (const TreeNode* item : admin::items_under(parent, list)) {
    if (item->text_under("name") == name) return item;
  }
  return nullptr;
}

const TreeNode* locate_entry(const admin::Document& document, const EntryId& id) {
  if (id.kind != EntryKind::channel) {
    return item_named(document.root, admin::section_of(id.kind), id.name);
  }
  const TreeNode* found =
      item_named(item_named(document.root, "domains", id.domain), "channels", id.name);
  for (const char* list : {"channel_rest", "channel_soap"}) {
    if (found == nullptr) found = item_named(document.root, list, id.name);
  }
  return found;
}

}  // namespace

std::string etag_of(const PolicyEntry& entry) {
  return fmt::format("\"{:.32}\"",
                     admin::digest_text(json_reply(admin::tree_json(*entry.node)).body));
}

void require_preconditions(const Request& request, const std::optional<std::string>& etag) {
  if (request.headers.count("if-match") > 0 && !lists_etag(request.header("if-match"), etag)) {
    throw Problem(412, "someone else has changed this since you read it");
  }
  if (lists_etag(request.header("if-none-match"), etag)) {
    throw Problem(412, "this name is already taken");
  }
}

EntryId entry_id(const Call& call, const Snapshot& snapshot, EntryKind kind) {
  EntryId id{kind, call.names.count("name") > 0 ? call.names.at("name") : ""};
  if (kind != EntryKind::channel) return id;
  id.domain = call.names.at("domain");
  if (!snapshot.policy()->compiled().domains_by_name.contains(id.domain)) {
    throw Problem(404, fmt::format("the policy has no domain {}", detail::quote(id.domain)));
  }
  return id;
}

const PolicyEntry& require_entry(const Snapshot& snapshot, const EntryId& id) {
  if (const PolicyEntry* entry = snapshot.find(id)) return *entry;
  throw Problem(404,
                fmt::format("the policy has no {} {}", to_string(id.kind), detail::quote(id.name)));
}

Saved save_edit(Call& call, admin::Edit& edit,
                const std::function<const TreeNode*(const admin::Document&)>& locate) {
  edit.by = call.user.name;
  edit.dry_run = call.request.flag("dry_run");
  admin::EditResult result = call.site.editor().edit(edit);
  Json diagnostics = diagnostics_json(result, locate(*result.document));
  if (!result.after) {
    throw Problem(422, std::string(result.invalid.message().substr(0, 4096)),
                  {{"diagnostics", std::move(diagnostics)}});
  }
  Json report = {{"version", result.version ? Json(*result.version) : Json()},
                 {"notices", result.notices},
                 {"diagnostics", std::move(diagnostics)}};
  if (edit.dry_run) {
    report["changes"] = admin::differences_json(
        admin::differences(*result.before->edited().document, *result.document));
    report["impact"] = impact_json(call.site, result);
  }
  return {std::move(result), std::move(report)};
}

Saved save_entry(Call& call, const EntryId& id, const std::string& summary,
                 const Rewrite& rewrite) {
  admin::Edit edit;
  edit.apply = [&](const Snapshot& snapshot) {
    require_editable(snapshot, id);
    const PolicyEntry* old = snapshot.find(id);
    require_preconditions(call.request,
                          old != nullptr ? std::optional(etag_of(*old)) : std::nullopt);
    const Json entry = rewrite(snapshot, old != nullptr ? admin::tree_json(*old->node) : Json());
    const char* verb = old == nullptr ? "Added" : "Changed";
    edit.summary = fmt::format(
        "{} {}", summary.empty() ? entry.is_null() ? "Deleted" : verb : summary, entry_phrase(id));
    admin::Draft draft;
    const TreeNode* node =
        entry.is_null() ? nullptr : draft.from_json(entry, old != nullptr ? old->node : nullptr);
    return call.site.editor().render(*snapshot.with_entry(draft, id, node));
  };
  return save_edit(call, edit,
                   [&](const admin::Document& document) { return locate_entry(document, id); });
}

Reply saved_reply(const Saved& saved, const EntryId& id, Json body, int status) {
  body[kConsoleMember] = saved.report;
  const PolicyEntry* entry = saved.result.after->find(id);
  if (saved.report.contains("impact")) return json_reply(body);
  if (entry == nullptr) return json_reply(body, status);
  return json_reply(body, status).with("ETag", etag_of(*entry));
}

}  // namespace tilegate::console
