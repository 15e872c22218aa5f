#include "admin/editing/policy_editor.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "admin/editing/difference.hpp"
#include "admin/editing/safe_file.hpp"
#include "admin/editing/shell_command.hpp"
#include "admin/error.hpp"
#include "observe/audit_record.hpp"
#include "tilegate/clock.hpp"

namespace tilegate::admin {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kAfterSaveTimeout{30};

EditorOptions with_edited_file(EditorOptions options) {
  if (options.edit.empty()) options.edit = options.policy;
  return options;
}

Json version_record(std::int64_t number, const FileContent& content, const Document* previous) {
  return {
      {"version", number},
      {"time", detail::utc_text(SystemClock().now().unix_seconds())},
      {"by", nullptr},
      {"summary", previous != nullptr ? "Edited outside the console" : "The file as it was found"},
      {"sha256", digest_text(content.text)},
      {"changes", differences_json(previous != nullptr ? differences(*previous, *content.document)
                                                       : std::vector<Difference>())}};
}

/// Whether writing the tree again would lose something that its author wrote.
bool has_comments_or_anchors(const FileContent& content) {
  const auto signs_in = [](const std::string& text) {
    return std::count(text.begin(), text.end(), '#');
  };
  std::ptrdiff_t signs = signs_in(content.text);
  for (const TreeNode& node : content.document->nodes) {
    if (node.is_aliased) return true;
    signs -= signs_in(node.text);
  }
  return signs > 0;
}

}  // namespace

PolicyEditor::PolicyEditor(EditorOptions options)
    : options_(with_edited_file(std::move(options))),
      audit_(required(detail::AuditFolder::open(options_.audit))),
      versions_(fs::path(options_.audit) / "versions") {
  reload();
  require(state_.files);
}

FileContent PolicyEditor::render(const TreeNode& root) const {
  if (fs::path(file()).extension() != ".json") return render_yaml(root, file());
  return parse_content(stored_json(root).dump(2) + '\n', file());
}

PolicyEditor::Loaded PolicyEditor::load(FileContent edited, policy_file::Documents others,
                                        Diagnostics* diagnostics) const {
  const fs::path identity = fs::canonical(file());
  others[identity.string()] = edited.document;
  Loaded loaded;
  policy_file::Documents used;
  std::vector<std::string> read;
  const auto note = [&](const fs::path& path) {
    loaded.stamps.emplace(fs::absolute(path), host::stamp_of(path));
    read.push_back(fs::weakly_canonical(path).string());
  };
  LoadOptions options;
  options.diagnostics = diagnostics;
  const auto policy = policy_file::load(options_.policy, options, note, &others);
  if (!policy.ok()) {
    loaded.snapshot = policy.status();
    return loaded;
  }
  for (const std::string& path : read) used.insert(others.extract(path));
  if (used.count(identity.string()) == 0) {
    loaded.snapshot = absl::FailedPreconditionError(fmt::format(
        "{} does not include {}; add it to the list under `include`", options_.policy, file()));
  } else {
    loaded.snapshot = std::make_shared<const Snapshot>(*policy, std::move(used), std::move(edited));
  }
  return loaded;
}

void PolicyEditor::reload() {
  // Each stamp is from before its file is read, so that a change during the reading is noticed.
  stamps_ = {{fs::absolute(file()), host::stamp_of(file())}};
  const auto snapshot = catch_errors([&] {
    Loaded loaded = load(parse_content(read_whole_file(file()), file()), {}, nullptr);
    stamps_.merge(loaded.stamps);
    return required(std::move(loaded.snapshot));
  });
  state_.files = snapshot.status();
  if (snapshot.ok()) state_.snapshot = *snapshot;
}

PolicyEditor::State PolicyEditor::state() {
  const std::lock_guard lock(reading_);
  if (host::refresh_stamps(stamps_) != stamps_) reload();
  return state_;
}

EditResult PolicyEditor::edit(Edit& change) {
  const std::lock_guard lock(saving_);
  const State current = state();
  if (!current.files.ok()) {
    throw Error(absl::AbortedError(
        fmt::format("the policy was edited by hand and is not valid, so mend that first:\n{}",
                    std::string(current.files.message()))));
  }
  EditResult result;
  result.before = current.snapshot;
  FileContent content = change.apply(*result.before);
  result.document = content.document;
  const auto after =
      load(std::move(content), result.before->documents(), &result.diagnostics).snapshot;
  result.invalid = after.status();
  result.after = after.value_or(nullptr);
  if (!result.after || change.dry_run ||
      same_tree(result.before->edited().document->root, result.document->root)) {
    return result;
  }

  // Another console may edit the same file. The file itself is replaced, so its folder is locked.
  const detail::Descriptor folder(
      open(fs::canonical(file()).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  const detail::FileLock folder_lock(folder);
  if (!folder_lock.held()) throw Error(absl::AbortedError("another program is saving; try again"));
  save(change, result);
  return result;
}

void PolicyEditor::save(const Edit& change, EditResult& result) {
  // Whatever needs room on a disk comes before the change, so that none goes unrecorded.
  const FileContent& present = result.before->edited();
  keep_outside_change(present);
  const std::int64_t number = versions_.prepare(result.after->edited().text);
  if (has_comments_or_anchors(present)) {
    result.notices.push_back(fmt::format(
        "The console does not keep comments or YAML anchors, so it saved a copy of the file as {}.",
        keep_commented_copy(present)));
  }
  {
    const std::lock_guard lock(reading_);
    if (state_.snapshot != result.before || host::refresh_stamps(stamps_) != stamps_ ||
        !replace_if_unchanged(fs::canonical(file()), present.text, result.after->edited().text)) {
      stamps_.begin()->second = {-1};  // Has the files read again, even if no stamp shows it.
      throw Error(absl::AbortedError("the policy was edited by hand during the save; try again"));
    }
    state_.snapshot = result.after;
    const fs::path identity = fs::canonical(file());
    for (auto& [path, stamp] : stamps_) {
      if (fs::weakly_canonical(path) == identity) stamp = host::stamp_of(path);
    }
    if (read_whole_file(identity) != result.after->edited().text) reload();
  }
  result.version = number;
  record(change, result);

  if (options_.after_save.empty()) return;
  const absl::Status ran = run_shell_command(
      options_.after_save,
      {"TILEGATE_SAVED_FILE=" + fs::absolute(file()).string(), "TILEGATE_SAVED_BY=" + change.by,
       fmt::format("TILEGATE_SAVED_VERSION={}", number)},
      kAfterSaveTimeout);
  if (ran.ok()) return;
  result.notices.push_back(
      fmt::format("The change is saved, but the --after-save command {}. Its output is in the "
                  "console's log.",
                  std::string(ran.message())));
}

void PolicyEditor::keep_outside_change(const FileContent& present) const {
  const std::vector<std::int64_t> kept = versions_.numbers();
  std::shared_ptr<const Document> previous;
  if (const auto latest = kept.empty() ? std::nullopt : versions_.record(kept.front())) {
    if (latest->value("sha256", "") == digest_text(present.text)) return;
    previous = catch_errors([&] {
                 return parse_content(versions_.text(kept.front()), file()).document;
               }).value_or(nullptr);
  }
  const std::int64_t number = versions_.prepare(present.text);
  versions_.add_record(number, version_record(number, present, previous.get()));
}

std::string PolicyEditor::keep_commented_copy(const FileContent& present) const {
  for (int number = 1;; ++number) {
    std::string copy = fmt::format("{}.original-{}", file(), number);
    if (!fs::exists(copy)) write_private_file(fs::absolute(copy), present.text);
    if (read_whole_file(copy) == present.text) return copy;
  }
}

void PolicyEditor::record(const Edit& change, EditResult& result) const {
  const Micros now = SystemClock().now().wall;
  Json line = detail::audit_record("edit", now);
  line.update({{"by", change.by},
               {"summary", change.summary},
               {"file", file()},
               {"version", *result.version},
               {"policy_version", result.after->policy()->version()},
               {"previous_version", result.before->policy()->version()}});
  absl::Status recorded = audit_.append(detail::AuditFolder::system_file(now),
                                        detail::audit_line(line), /*durable=*/true);

  Json version = version_record(*result.version, result.after->edited(),
                                result.before->edited().document.get());
  version.update({{"by", change.by}, {"summary", change.summary}});
  try {
    versions_.add_record(*result.version, version);
  } catch (const Error& error) {
    recorded.Update(error.status());
  }
  if (recorded.ok()) return;
  result.notices.push_back(fmt::format("The change is saved, but it could not be recorded: {}.",
                                       std::string(recorded.message())));
}

}  // namespace tilegate::admin
