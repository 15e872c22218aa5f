#pragma once

// Opens the filter in the parent process of a web server, with that process's rights. The workers
// inherit it.

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "host/settings.hpp"
#include "store/descriptor.hpp"

namespace tilegate::host {

struct ForkingServer {
  std::filesystem::path root;  ///< Where relative paths in the store's URL start.
  uid_t workers_user = 0;
  gid_t workers_group = 0;
  bool several_workers = true;
  bool only_testing = false;  ///< The configuration is being checked, and will serve no request.
};

/// Carries the counts from one configuration to the next. What the old workers could not bill is
/// counted after the new ones have started.
inline std::shared_ptr<Metrics> first_metrics() {
  static const std::shared_ptr<Metrics>& first = *new auto(Metrics::open().value_or(nullptr));
  return first;
}

/// Gives a new folder to the workers' user. One that exists keeps its owner.
inline void make_workers_folder(const std::filesystem::path& folder, const ForkingServer& server) {
  if (geteuid() != 0 || std::filesystem::exists(folder)) return;
  std::filesystem::create_directories(folder);
  if (chmod(folder.c_str(), 0750) != 0 ||
      chown(folder.c_str(), server.workers_user, server.workers_group) != 0) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot give the workers {}", folder.native()));
  }
}

/// As `open_filter`, with preflights left to the backend. The paths in `settings` must be absolute.
/// Not thread-safe, since it changes the working directory meanwhile. Throws if a folder cannot be
/// made or entered.
inline absl::StatusOr<http::Filter> open_for_workers(Settings settings, const ForkingServer& server,
                                                     const LogSink& log) {
  settings.processes = Processes::several;
  if (!settings.audit.empty()) make_workers_folder(settings.audit, server);
  // A policy that is only tested must not be recorded as in force, so only the folder is checked.
  if (!settings.audit.empty() && server.only_testing) {
    const auto usable = AuditLog::open({std::exchange(settings.audit, {})});
    if (!usable.ok()) return usable.status();
  }

  const detail::Descriptor origin(open(".", O_PATH | O_CLOEXEC));
  const absl::Cleanup go_back = [&] { [[maybe_unused]] const int result = fchdir(origin.get()); };
  std::filesystem::current_path(server.root);
  http::FilterOptions options = filter_options(settings, log);
  options.several_processes = server.several_workers;
  options.forward_preflights = true;
  if (options.metrics && options.metrics->file.empty()) {
    options.metrics->predecessor = first_metrics();
  }
  return open_filter(settings, options);
}

}  // namespace tilegate::host
