#include "service.hpp"

#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "host/settings.hpp"
#include "log.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::mapserv {
namespace {

void answer(int status, std::string_view type, std::string_view body) {
  const std::string response = fmt::format(
      "Status: {}\r\nContent-Type: {}\r\nCache-Control: no-store\r\n\r\n{}", status, type, body);
  msIO_fwrite(response.data(), 1, response.size(), stdout);
}

void log_line(LogLevel /*level*/, std::string_view line) { log(line); }

}  // namespace

void answer_failure(std::string_view cause) {
  log(cause);
  answer(500, "text/plain", "The map server is not set up correctly. Its error log says why.\n");
}

absl::Status Service::start() {
  const absl::StatusOr<std::size_t> count = workers();
  if (!count.ok() || setting("TILEGATE_POLICY").empty()) return count.status();
  const absl::StatusOr<mapserver::Gatekeeper*> opened = gatekeeper();
  if (opened.ok()) warn_of_few_workers((*opened)->filter(), *count);
  return opened.status();
}

void Service::serve(const char* const* variables, std::function<bool()> client_disconnected) {
  const absl::StatusOr<mapserver::Gatekeeper*> opened = gatekeeper();
  if (!opened.ok()) return answer_failure(detail::from_absl(opened.status().message()));
  if (setting("TILEGATE_SERVE_METRICS") == "on") return serve_metrics((*opened)->filter());

  const absl::StatusOr<std::size_t> count = workers();
  if (!count.ok()) return answer_failure(detail::from_absl(count.status().message()));
  warn_of_few_workers((*opened)->filter(), *count);  // A reload may have added waits.
  WaitOptions waiting;
  waiting.workers = *count;
  waiting.client_disconnected = std::move(client_disconnected);
  (*opened)->serve(variables, waiting);
}

void Service::serve_metrics(const http::Filter& filter) const {
  if (setting("TILEGATE_METRICS_FILE").empty()) {
    return answer_failure("metrics need TILEGATE_METRICS_FILE, in which all processes count");
  }
  const absl::StatusOr<std::string> text = filter.metrics();
  if (!text.ok()) return answer_failure(detail::from_absl(text.status().message()));
  answer(200, kMetricsContentType, *text);
}

std::string Service::setting(const char* name) const {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  if (value == nullptr) value = msConfigGetEnv(&config_, name);
  return value != nullptr ? value : "";
}

absl::StatusOr<std::size_t> Service::workers() const {
  const std::string text = setting("TILEGATE_WORKERS");
  std::size_t count = 0;
  if (text.empty() || (absl::SimpleAtoi(text, &count) && count > 0)) return count;
  return absl::InvalidArgumentError(fmt::format(
      "TILEGATE_WORKERS is {}; give the number of processes that serve requests, such as 16",
      detail::quote(text)));
}

/// Only under FastCGI, where a request that waits occupies one of a fixed number of processes.
void Service::warn_of_few_workers(const http::Filter& filter, std::size_t count) {
  if (!persistent_ || has_warned_of_workers_ || !filter.waiting_enabled()) return;
  const std::shared_ptr<const Policy> policy = filter.gate().policy();
  std::size_t slots = 0;
  for (const Pool& pool : policy->definition().pools) slots += static_cast<std::size_t>(pool.slots);
  if (count > slots) return;
  has_warned_of_workers_ = true;
  if (count == 0) {
    return log(
        "The policy lets requests wait, and each that does occupies a process; set "
        "TILEGATE_WORKERS to the number of FastCGI processes, or one caller can occupy them all");
  }
  log(fmt::format(
      "TILEGATE_WORKERS is {}, and the policy's pools have {} slots, so requests queue at the "
      "socket and are not shared fairly; start several processes for each slot",
      count, slots));
}

absl::StatusOr<mapserver::Gatekeeper*> Service::gatekeeper() {
  const std::array key = {setting("TILEGATE_POLICY"), setting("TILEGATE_STORE"),
                          setting("TILEGATE_AUDIT"), setting("TILEGATE_METRICS_FILE")};
  if (const auto known = gatekeepers_.find(key); known != gatekeepers_.end()) return &known->second;
  const auto& [policy, store, audit, metrics_file] = key;
  if (policy.empty()) return absl::InvalidArgumentError("TILEGATE_POLICY names no policy file");

  host::Settings settings = {policy, store, audit, metrics_file};
  settings.watch_policy = persistent_;
  settings.processes = host::Processes::several;
  mapserver::Options options = {host::filter_options(settings, log_line)};
  options.filter.fall_back_to_last_policy = !audit.empty();
  options.filter.log_policy_warnings = false;  // They would ask for what the mapfile supplies.
  options.on_warning = log;
  if (!persistent_) {
    const std::string temporary = setting("TMPDIR");
    options.cache_folder =
        fmt::format("{}/tilegate-mapserv-{}", temporary.empty() ? "/tmp" : temporary, geteuid());
  }
  auto opened = mapserver::Gatekeeper::open(policy, store, config_, std::move(options));
  if (!opened.ok()) return opened.status();
  host::log_store_state(settings, log_line, opened->filter().gate().store());
  opened->filter().upkeep();
  return &gatekeepers_.emplace(key, *std::move(opened)).first->second;
}

}  // namespace tilegate::mapserv
