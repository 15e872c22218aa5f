#include "admin/doctor.hpp"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "admin/live_store.hpp"
#include "admin/text.hpp"
#include "observe/audit_folder.hpp"

namespace tilegate::admin {
namespace {

using Findings = std::vector<HealthFinding>;

std::string taken_text(const Occupancy& taken) {
  return fmt::format("{} of {} entries are taken", taken.used, taken.capacity);
}

void check_room(const StoreHealth& health, Findings& findings) {
  const auto above = [](const Occupancy& taken, std::uint64_t percent) {
    return taken.used * 100 >= taken.capacity * percent;
  };
  if (const auto& named = health.named) {
    const Health near = above(*named, 75) ? Health::warning : Health::ok;
    findings.push_back({"capacity", above(*named, 90) ? Health::failure : near, taken_text(*named),
                        "raise `capacity` in the URL: a full store is an outage for new consumers, "
                        "and for all in a new month"});
  }
  if (const auto& anonymous = health.anonymous) {
    findings.push_back({"anonymous_capacity", above(*anonymous, 90) ? Health::warning : Health::ok,
                        taken_text(*anonymous),
                        "raise `anonymous_capacity` in the URL: a full store forgets light users, "
                        "and at worst throttles newcomers together"});
  }
}

void check_file_system(const std::string& path, Findings& findings) {
  struct statfs system = {};
  if (statfs(path.c_str(), &system) != 0) return;
  const auto is = [&](std::uint32_t magic) {
    return static_cast<std::uint32_t>(system.f_type) == magic;
  };
  HealthFinding found = {"persistence", Health::ok, "the file is on a disk",
                         "keep it on a local disk, or a volume that outlasts the container"};
  if (is(TMPFS_MAGIC) || is(RAMFS_MAGIC)) {
    found = {found.check, Health::warning, "the file is in memory: a reboot loses quotas and bills",
             found.remedy};
  } else if (is(OVERLAYFS_SUPER_MAGIC)) {
    found = {found.check, Health::warning,
             "the file is in a container's own layer, and goes with it", found.remedy};
  } else if (is(NFS_SUPER_MAGIC)) {
    found = {found.check, Health::failure, "the file is on NFS, where hosts overwrite each other",
             "use a local disk, or Redis"};
  }
  findings.push_back(std::move(found));
}

void check_store(const std::string& url, Findings& findings) {
  const auto store = open_live_store(url);
  const absl::StatusOr<StoreHealth> health =
      store.ok() ? (*store)->admin()->health() : store.status();
  if (absl::StrContains(health.status().message(), ": OOM ")) {
    findings.push_back({"memory", Health::failure, std::string(health.status().message()),
                        "raise `maxmemory`: a full Redis takes no charge"});
    return;
  }
  if (!health.ok()) {
    findings.push_back({"reachable", Health::failure, std::string(health.status().message()),
                        "compare the URL with the servers'; without a store they follow "
                        "`on_store_failure`"});
    return;
  }
  findings.push_back({"reachable", Health::ok, "the store answers"});
  findings.insert(findings.end(), health->findings.begin(), health->findings.end());
  if (const auto file = store_file(url)) check_file_system(*file, findings);
  check_room(*health, findings);
}

HealthFinding check_audit_folder(const std::string& folder) {
  constexpr std::uintmax_t kLittle = 100 << 20;
  std::error_code error;
  const std::uintmax_t room = std::filesystem::space(folder, error).available;
  if (access((folder + '/').c_str(), W_OK) != 0) {
    return {"audit", Health::failure, fmt::format("cannot write to {}: {}", folder, last_error()),
            "make the folder, and give it to the servers' user"};
  }
  return {"audit", room < kLittle ? Health::warning : Health::ok,
          fmt::format("the folder has room for {} MiB", room >> 20),
          "archive old days: with a full disk, records are lost"};
}

HealthFinding check_policy(const DoctorOptions& options) {
  const auto& policy = *options.policy;
  if (!policy.ok()) {
    const std::string errors(policy.status().message());
    return {"policy", Health::failure, errors.substr(0, errors.find('\n')),
            "see `tilegate check`; running servers keep their old policy"};
  }
  const std::string version = (*policy)->version();
  const std::string loaded =
      options.audit.empty() ? "" : detail::AuditFolder::current_version(options.audit);
  if (loaded.empty() || loaded == version) return {"policy", Health::ok, "version " + version};
  return {"policy", Health::warning,
          fmt::format("the file is version {}, but servers last loaded {}", version, loaded),
          "reload them, unless they amend the policy as they load it"};
}

}  // namespace

std::vector<HealthFinding> diagnose(const DoctorOptions& options) {
  Findings findings;
  check_store(options.store, findings);
  if (options.policy) findings.push_back(check_policy(options));
  if (!options.audit.empty()) findings.push_back(check_audit_folder(options.audit));
  return findings;
}

}  // namespace tilegate::admin
