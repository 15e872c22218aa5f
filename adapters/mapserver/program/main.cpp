// tilegate-mapserv: MapServer's `mapserv`, behind a policy. See docs/guides/mapserver.md.

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string_view>
#include <vector>

#include "fastcgi.hpp"
#include "log.hpp"
#include "service.hpp"
#include "tilegate/detail/hang_up.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::mapserv {
namespace {

constexpr const char* kUsage = R"(Usage: tilegate-mapserv [-conf FILE] [-v] [--help]

MapServer's mapserv with rate limits and quotas. A web server runs it under CGI or FastCGI.

  -conf FILE              MapServer's configuration, in place of MAPSERVER_CONFIG_FILE
  -v                      Print the versions

  TILEGATE_POLICY         The policy file
  TILEGATE_STORE          Where processes count together: file:PATH or a Redis URL
  TILEGATE_AUDIT          The folder of the audit trail
  TILEGATE_METRICS_FILE   The file of the metrics
  TILEGATE_WORKERS        How many processes serve requests, so that no caller's waits fill them
)";

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;  // NOLINT(concurrency-mt-unsafe): nothing sets any.
}

int run(const char* config_file) {
  const bool persistent = is_fastcgi();
  if (persistent) stop_accepting_at_signals();
  const std::unique_ptr<configObj, void (*)(configObj*)> config(msLoadConfig(config_file),
                                                                msFreeConfig);
  if (!config || msSetup() != MS_SUCCESS) {
    const std::unique_ptr<char, void (*)(void*)> cause(msGetErrorString("\n"), std::free);
    persistent ? log(cause.get()) : answer_failure(cause.get());
    return 1;
  }
  const absl::Cleanup clean_up = msCleanup;
  Service service(*config, persistent);
  if (!persistent) {
    service.serve(environ);
    std::fflush(stdout);  // The client need not wait for the audit trail.
    return 0;
  }
  if (const absl::Status started = service.start(); !started.ok()) {
    log(detail::from_absl(started.message()));
    return 1;
  }
  serve_fastcgi([&](const char* const* variables, int socket) {
    service.serve(variables, [socket] { return detail::has_hung_up(socket); });
  });
  return 0;
}

int run_command(const std::vector<std::string_view>& arguments) {
  // A web server may make arguments of a client's query (RFC 3875, section 4.4).
  if (is_set("REQUEST_METHOD")) return run(nullptr);
  const auto is_only = [&](std::string_view flag) {
    return arguments.size() == 1 && arguments[0] == flag;
  };
  if (is_only("-v")) {
    fmt::print("tilegate-mapserv {}\n{}\n", TILEGATE_VERSION, msGetVersion());
    return 0;
  }
  if (is_only("-h") || is_only("--help")) {
    std::fputs(kUsage, stdout);
    return 0;
  }
  const bool names_config = arguments.size() == 2 && arguments[0] == "-conf";
  if (!is_fastcgi() || !(arguments.empty() || names_config)) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  return run(names_config ? std::string(arguments[1]).c_str() : nullptr);
}

}  // namespace
}  // namespace tilegate::mapserv

int main(int argc, char** argv) try {
  return tilegate::mapserv::run_command({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "tilegate: %s\n", error.what());
  return 1;
}
