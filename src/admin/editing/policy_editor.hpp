#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "admin/editing/snapshot.hpp"
#include "admin/editing/versions.hpp"
#include "host/policy_file.hpp"
#include "observe/audit_folder.hpp"

namespace tilegate::admin {

struct EditorOptions {
  std::string policy;
  std::string edit;        ///< A file that the policy includes. Empty is the policy itself.
  std::string audit;       ///< The audit folder, which also holds the versions.
  std::string after_save;  ///< A shell command; may be empty.
};

/// A change to the edited file.
struct Edit {
  /// Gives the file's new content. No other save runs meanwhile. It may throw to refuse the change.
  std::function<FileContent(const Snapshot& current)> apply;
  std::string summary;  ///< Such as `Changed the tier Gold`. It is read after `apply`.
  std::string by;
  bool dry_run = false;  ///< Only checks the change.
};

struct EditResult {
  std::shared_ptr<const Snapshot> before;
  std::shared_ptr<const Snapshot> after;     ///< Null if the change is invalid.
  std::shared_ptr<const Document> document;  ///< The new content, valid or not.
  absl::Status invalid;                      ///< Why there is no `after`.
  Diagnostics diagnostics;
  std::optional<std::int64_t> version;  ///< None if nothing was written.
  std::vector<std::string> notices;     ///< Sentences about a save that has succeeded.
};

/// Edits one file of a policy, beside people who edit it by hand. Thread-safe; every call blocks on
/// the disk.
class PolicyEditor {
 public:
  /// Throws `Error` if the policy is invalid, or does not include the file to edit.
  explicit PolicyEditor(EditorOptions options);

  struct State {
    std::shared_ptr<const Snapshot> snapshot;  ///< The last that was valid.
    absl::Status files;                        ///< Why the files are not valid now.
  };
  /// Reads the files again if they have changed.
  State state();

  /// Checks the changed policy as a whole, saves it, and records that. An invalid change is a
  /// result without `after`. Throws `Error` with `Aborted` if the files are invalid or were changed
  /// meanwhile, and with `ResourceExhausted` if they cannot be written. The file is then unchanged.
  EditResult edit(Edit& change);

  /// A changed tree in the edited file's format.
  FileContent render(const TreeNode& root) const;

  const std::string& file() const { return options_.edit; }
  const Versions& versions() const { return versions_; }

 private:
  struct Loaded {
    absl::StatusOr<std::shared_ptr<const Snapshot>> snapshot;
    host::FileStamps stamps;
  };
  Loaded load(FileContent edited, policy_file::Documents others, Diagnostics* diagnostics) const;
  void reload();
  void save(const Edit& change, EditResult& result);
  void keep_outside_change(const FileContent& present) const;
  std::string keep_commented_copy(const FileContent& present) const;
  void record(const Edit& change, EditResult& result) const;

  const EditorOptions options_;
  const detail::AuditFolder audit_;
  const Versions versions_;
  std::mutex saving_;   // Held for a whole save, and taken before `reading_`.
  std::mutex reading_;  // Guards what follows.
  State state_;
  host::FileStamps stamps_;
};

}  // namespace tilegate::admin
