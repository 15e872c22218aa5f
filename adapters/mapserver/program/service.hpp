#pragma once

#include <absl/status/statusor.h>

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "tilegate/mapserver.hpp"

namespace tilegate::mapserv {

/// Serves each request by the policy and the store that its environment names.
class Service {
 public:
  /// `config` must outlive it. `persistent` is false if the process ends with its first request.
  Service(configObj& config, bool persistent) : config_(config), persistent_(persistent) {}

  /// Opens the policy if the process's own environment names one, and fails if that does.
  absl::Status start();

  /// Writes the response to MapServer's standard output. `client_disconnected` cancels a wait.
  void serve(const char* const* variables, std::function<bool()> client_disconnected = {});

 private:
  void serve_metrics(const http::Filter& filter) const;
  std::string setting(const char* name) const;
  absl::StatusOr<mapserver::Gatekeeper*> gatekeeper();
  /// 0 if the setting is absent.
  absl::StatusOr<std::size_t> workers() const;
  void warn_of_few_workers(const http::Filter& filter, std::size_t count);

  configObj& config_;
  bool persistent_;
  bool has_warned_of_workers_ = false;
  /// By their settings, which a web server may vary by location. Clients cannot.
  std::map<std::array<std::string, 4>, mapserver::Gatekeeper> gatekeepers_;
};

/// Logs the cause, and answers 500 without it.
void answer_failure(std::string_view cause);

}  // namespace tilegate::mapserv
