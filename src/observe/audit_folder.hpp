#pragma once

// Where audit records and policies are kept. docs/reference/audit.md describes it.

#include <absl/status/statusor.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "store/descriptor.hpp"
#include "tilegate/policy/policy.hpp"

namespace tilegate::detail {

/// Any number of threads and processes may use one folder. Every call blocks on the disk.
///
/// What is made inside takes the folder's permissions and, if root makes it, its owner, so that a
/// master process or `sudo tilegate adjust` leaves nothing that a worker cannot write to. No link
/// inside it is followed for writing.
class AuditFolder {
 public:
  // Paths within the folder. A day is that of UTC.
  static constexpr std::string_view kTenants = "tenants";
  static constexpr std::string_view kAnonymous = "anonymous";
  static constexpr std::string_view kSystem = "system";
  /// `kAnonymous` for an empty id. No two ids have the same.
  static std::filesystem::path partition_of(std::string_view consumer_id);
  /// Where earlier releases wrote, for reading only. It differs for a long id, and then ends in a
  /// short hash that another id may share.
  static std::filesystem::path former_partition_of(std::string_view consumer_id);
  static std::string day_file(Micros time);
  static std::filesystem::path system_file(Micros time);
  static std::filesystem::path policy_file(std::string_view version);
  static std::filesystem::path current_policy_link();

  /// The version that was last put in force; empty if none was.
  static std::string current_version(const std::filesystem::path& folder);

  /// Makes it if need be, and fails if it cannot be written to.
  static absl::StatusOr<AuditFolder> open(const std::string& path);

  bool has(const std::filesystem::path& file) const;

  /// Appends whole lines, all or none of them. `durable` waits until they are on the disk.
  absl::Status append(const std::filesystem::path& file, std::string_view lines,
                      bool durable = false) const;

  /// Writes the policy's file, unless it is there.
  absl::Status keep_policy(const Policy& policy) const;

  /// Keeps the policy and, unless another process has, records that it is now in force.
  absl::Status record_policy(const Policy& policy, Micros time) const;

 private:
  explicit AuditFolder(std::filesystem::path path) : path_(std::move(path)) {}

  bool make() const;
  /// Opens a folder within, making each level that is missing.
  Descriptor enter(const std::filesystem::path& folder) const;

  std::filesystem::path path_;
};

}  // namespace tilegate::detail
