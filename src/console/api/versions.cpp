#include <fmt/format.h>

#include <utility>

#include "admin/text.hpp"
#include "console/api/saving.hpp"

namespace tilegate::console {
namespace {

std::string file_etag(const admin::Snapshot& snapshot) {
  return fmt::format("\"{}\"", admin::digest_text(snapshot.edited().text));
}

Json require_version(const Call& call) {
  const auto number = admin::parse_number<std::int64_t>(call.names.at("version"));
  std::optional<Json> record =
      number ? call.site.editor().versions().record(*number) : std::nullopt;
  if (!record) {
    throw Problem(404, fmt::format("there is no such version; the last {} are kept",
                                   admin::Versions::kMostKept));
  }
  return std::move(*record);
}

}  // namespace

Reply list_versions(Call& call) {
  const admin::Versions& versions = call.site.editor().versions();
  const std::string etag = file_etag(*call.site.snapshot());
  Page page(call.request);
  for (const std::int64_t number : versions.numbers()) {
    std::optional<Json> record = versions.record(number);
    if (!record) continue;
    record->erase("changes");
    page.add([&] { return *record; });
  }
  return json_reply(page.json()).with("ETag", etag);
}

Reply get_version(Call& call) {
  Json record = require_version(call);
  const std::string etag = file_etag(*call.site.snapshot());
  record["is_current"] = etag == record.at("sha256").dump();
  record["file_etag"] = etag;
  return json_reply(record);
}

Reply restore_version(Call& call) {
  admin::PolicyEditor& editor = call.site.editor();
  const std::int64_t number = require_version(call).at("version");
  admin::Edit edit;
  edit.summary = fmt::format("Went back to version {}", number);
  edit.apply = [&](const admin::Snapshot& snapshot) {
    require_preconditions(call.request, file_etag(snapshot));
    return admin::parse_content(editor.versions().text(number), editor.file());
  };
  const Saved saved = save_edit(call, edit, [](const admin::Document&) { return nullptr; });
  return json_reply({{kConsoleMember, saved.report}});
}

}  // namespace tilegate::console
