#include "admin/editing/safe_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "admin/error.hpp"
#include "admin/input.hpp"
#include "policy/files.hpp"
#include "store/descriptor.hpp"

namespace tilegate::admin {
namespace {

/// Beside its target, since a rename cannot leave a file system. Its name is fixed, so that kills
/// leave at most one behind.
class TemporaryFile {
 public:
  explicit TemporaryFile(const std::filesystem::path& target)
      : target_(target),
        path_(target.parent_path() / fmt::format(".{}.new", target.filename().string())) {
    unlink(path_.c_str());
    file_ = detail::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_) fail("make a file beside");
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::filesystem::path& path() const { return path_; }

  /// Servers must still be able to read it, which they may do as its owner or by its group.
  void take_permissions() const {
    struct stat old = {};
    if (stat(target_.c_str(), &old) != 0 || access(target_.c_str(), W_OK) != 0) fail("write");
    const bool keeps_group = fchown(file_.get(), old.st_uid, old.st_gid) == 0 ||
                             fchown(file_.get(), static_cast<uid_t>(-1), old.st_gid) == 0;
    if (!keeps_group && (old.st_mode & S_IROTH) == 0) fail("keep the group of");
    if (fchmod(file_.get(), old.st_mode & 0777) != 0) fail("keep the permissions of");
  }

  void fill(std::string_view text) const {
    if (!detail::write_whole(file_, text) || fsync(file_.get()) != 0) fail("write");
  }

  void rename_to_target() const {
    if (std::rename(path_.c_str(), target_.c_str()) != 0) fail("replace");
  }

  /// False if the file system cannot do this.
  bool swap_with_target() const {
    return renameat2(AT_FDCWD, path_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
  }

  void sync_folder() const {
    const detail::Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder) fsync(folder.get());
  }

 private:
  [[noreturn]] void fail(std::string_view action) const {
    const absl::Status cause = detail::file_failure(action, target_.native());
    throw Error(absl::ResourceExhaustedError(cause.message()));
  }

  std::filesystem::path target_;
  std::filesystem::path path_;
  detail::Descriptor file_;
};

}  // namespace

std::string read_whole_file(const std::filesystem::path& path) {
  return Input(path.string()).read_all(policy_file::kMaxPolicyBytes);
}

void write_private_file(const std::filesystem::path& path, std::string_view text) {
  const TemporaryFile file(path);
  file.fill(text);
  file.rename_to_target();
  file.sync_folder();
}

bool replace_if_unchanged(const std::filesystem::path& path, std::string_view expected,
                          std::string_view text) {
  const TemporaryFile file(path);
  file.take_permissions();
  file.fill(text);
  if (read_whole_file(path) != expected) return false;
  // A text editor takes no lock, and may have saved since. A swap lets us see that, and undo it.
  if (!file.swap_with_target()) {
    file.rename_to_target();
  } else if (read_whole_file(file.path()) != expected) {
    file.rename_to_target();
    return false;
  }
  file.sync_folder();
  return true;
}

}  // namespace tilegate::admin
