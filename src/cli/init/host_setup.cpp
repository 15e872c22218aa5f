#include "cli/init/host_setup.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "cli/init/templates.hpp"
#include "host/endpoint.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::cli {
namespace {

using host::Endpoint;

/// Whether it means the same in a shell and in every host's configuration, with no quotes.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.front() != '-' && std::all_of(name.begin(), name.end(), [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '.' || c == '-' || c == '_';
  });
}

Endpoint read_endpoint(const std::string& text, std::string_view option, std::string_view form) {
  const std::optional<Endpoint> endpoint = Endpoint::parse(text);
  if (!endpoint || endpoint->port == 0 ||
      !(is_plain_name(endpoint->host) || Address::parse(endpoint->host))) {
    throw BadUsage(fmt::format("write {} as {}", option, form));
  }
  return *endpoint;
}

struct Upstream {
  /// No message quotes the URL, which may hold a password or a key.
  explicit Upstream(const std::string& url) {
    constexpr std::string_view kForm = "http://HOST:PORT, with no user name and without TLS";
    constexpr std::string_view kScheme = "http://";
    const bool is_http = absl::AsciiStrToLower(url.substr(0, kScheme.size())) == kScheme;
    const std::string rest = is_http ? url.substr(kScheme.size()) : "";
    std::string authority = rest.substr(0, rest.find_first_of("/?#"));
    path = rest.substr(authority.size(), rest.find_first_of("?#") - authority.size());
    if (!absl::StrContains(authority, ":") || absl::EndsWith(authority, "]")) authority += ":80";
    server = read_endpoint(authority, "--upstream", kForm);
  }

  Endpoint server;
  std::string path;
};

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || absl::StartsWith(host, "127.");
}

bool is_wildcard(const std::string& host) { return host == "0.0.0.0" || host == "::"; }

void require_apart(const Endpoint& one, const Endpoint& other, std::string_view options) {
  const auto is_local = [](const Endpoint& each) {
    return is_loopback(each.host) || is_wildcard(each.host);
  };
  if (one.port == other.port && (one.host == other.host || (is_local(one) && is_local(other)))) {
    throw BadUsage(fmt::format("{} both have port {}; change one", options, one.port));
  }
}

/// The module that was installed or built with this program, or else where its package puts it.
std::string find_module(const std::string& folder, const std::string& name) {
  std::error_code error;
  const auto prefix =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  for (const auto& path : {prefix / "lib" / folder / name, prefix / "lib" / name}) {
    if (std::filesystem::exists(path, error)) return path;
  }
  return fmt::format("/usr/lib/{}/{}", folder, name);
}

}  // namespace

HostSetup::HostSetup(const InitCommand& command) {
  const std::string policy = std::filesystem::path(command.path).filename();
  if (!is_plain_name(policy)) {
    throw BadUsage("with --host, name the policy's file with letters, digits, '.', '-' and '_'");
  }
  const Upstream upstream(command.upstream);
  const Endpoint listen = read_endpoint(command.listen, "--listen", "HOST:PORT");
  require_apart(listen, upstream.server, "--listen and --upstream");
  const Endpoint service = {"127.0.0.1", command.forward_auth_port};
  const Endpoint visited = {is_wildcard(listen.host) ? "localhost" : listen.host, listen.port};
  url = fmt::format("http://{}{}", visited.to_string(), upstream.path);

  // The templates work as they stand, so their own addresses mark the places.
  const auto add_file = [&](const char* name, std::string_view text,
                            const std::string& module = "") {
    if (name == policy) {
      throw BadUsage(fmt::format("{} is the host's file; name the policy otherwise", name));
    }
    files.push_back(
        {name, absl::StrReplaceAll(std::string(text),
                                   {{"127.0.0.1:8000", upstream.server.to_string()},
                                    {"127.0.0.1:8088", listen.to_string()},
                                    {"127.0.0.1:8089", service.to_string()},
                                    {"http://:8088", fmt::format("http://:{}", listen.port)},
                                    {"bind 127.0.0.1", "bind " + listen.host},
                                    {"policy.yaml", policy},
                                    {"MODULE_PATH", module}})});
  };
  const auto add_service = [&] {
    require_apart(service, listen, "--forward-auth-port and --listen");
    require_apart(service, upstream.server, "--forward-auth-port and --upstream");
    uses_forward_auth = true;
    commands.push_back(fmt::format(
        "tilegate-rls --policy {} --store file:counters --audit audit --forward-auth-listen {} &",
        policy, service.to_string()));
  };

  if (command.host == "nginx") {
    add_file("nginx.conf", kNginxConfiguration,
             find_module("nginx/modules", "ngx_http_tilegate_module.so"));
    commands.emplace_back(R"(nginx -p "$PWD" -c nginx.conf -e stderr)");
  } else if (command.host == "apache") {
    add_file("apache.conf", kApacheConfiguration,
             find_module("apache2/modules", "mod_tilegate.so"));
    commands.emplace_back(R"(apache2 -d "$PWD" -f apache.conf -DFOREGROUND)");
  } else if (command.host == "caddy") {
    add_file("Caddyfile", kCaddyfile);
    add_service();
    commands.emplace_back("caddy run --config Caddyfile");
  } else if (command.host == "traefik") {
    add_file("traefik.yaml", kTraefikConfiguration);
    add_file("routes.yaml", kTraefikRoutes);
    add_service();
    commands.emplace_back("traefik --configFile=traefik.yaml");
  } else {
    throw BadUsage("--host must be nginx, apache, caddy or traefik");
  }
}

}  // namespace tilegate::cli
