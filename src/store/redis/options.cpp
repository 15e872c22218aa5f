#include "store/redis/options.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace tilegate::redis {
namespace {

using detail::StoreUrl;

constexpr std::uint16_t kRedisPort = 6379;
constexpr std::uint16_t kSentinelPort = 26379;

struct Scheme {
  std::string_view name;
  Deployment deployment;
  bool tls;
};

constexpr std::array<Scheme, 7> kSchemes = {{
    {"redis", Deployment::single, false},
    {"rediss", Deployment::single, true},
    {"redis+unix", Deployment::single, false},
    {"redis+cluster", Deployment::cluster, false},
    {"rediss+cluster", Deployment::cluster, true},
    {"redis+sentinel", Deployment::sentinel, false},
    {"rediss+sentinel", Deployment::sentinel, true},
}};

/// Reads `host`, `host:port`, `[v6]` or `[v6]:port`.
Address read_address(StoreUrl& url, const std::string& text, std::uint16_t default_port) {
  const bool bracketed = absl::StartsWith(text, "[") && absl::StrContains(text, "]");
  const std::size_t host_end =
      bracketed ? text.find(']') + 1 : std::min(text.find(':'), text.size());
  const std::string host = bracketed ? text.substr(1, host_end - 2) : text.substr(0, host_end);
  unsigned port = default_port;
  if (host_end < text.size() &&
      (text[host_end] != ':' || !absl::SimpleAtoi(text.substr(host_end + 1), &port) || port == 0 ||
       port > UINT16_MAX)) {
    url.reject("a port must be a number from 1 to 65535, and an IPv6 address stand in brackets");
  }
  if (host.empty()) url.reject("a host is missing");
  return {url.decode(host), static_cast<std::uint16_t>(port)};
}

/// Reads what follows the hosts: `NAME` for Sentinel, then the database.
void read_path(StoreUrl& url, const std::string& path, Options& options) {
  std::vector<std::string> parts = absl::StrSplit(path, '/', absl::SkipEmpty());
  if (options.deployment == Deployment::sentinel) {
    if (parts.empty()) return url.reject("the primary's name must follow the sentinels, as /NAME");
    options.primary_name = url.decode(parts.front());
    parts.erase(parts.begin());
  }
  if (parts.size() > 1 || (!parts.empty() && !absl::SimpleAtoi(parts[0], &options.database))) {
    url.reject("the path must end with a database's number, or without one");
  }
  if (options.deployment == Deployment::cluster && options.database != 0) {
    url.reject("a cluster has only database 0; use the option prefix to keep stores apart");
  }
}

/// Reads `//[user:password@]host:port,...[/path]`.
void read_location(StoreUrl& url, Options& options) {
  if (!absl::StartsWith(url.location(), "//")) {
    return url.reject(fmt::format("write it as {}://HOST:PORT", url.scheme()));
  }
  std::string rest = url.location().substr(2);
  // The last @, so that a password may hold @ and / as they are.
  if (const std::size_t at = rest.rfind('@'); at != std::string::npos) {
    const std::size_t colon = rest.find(':');
    if (colon > at) return url.reject("write USER:PASSWORD@, or :PASSWORD@ for the default user");
    options.credentials = {url.decode(rest.substr(0, colon)),
                           url.decode(rest.substr(colon + 1, at - colon - 1))};
    rest.erase(0, at + 1);
  }
  const std::size_t slash = std::min(rest.find('/'), rest.size());
  const std::vector<std::string> hosts = absl::StrSplit(rest.substr(0, slash), ',');
  const bool sentinels = options.deployment == Deployment::sentinel;
  for (const std::string& host : hosts) {
    options.addresses.push_back(read_address(url, host, sentinels ? kSentinelPort : kRedisPort));
  }
  if (options.deployment == Deployment::single && hosts.size() > 1) {
    url.reject("several hosts need redis+cluster:// or redis+sentinel://");
  }
  read_path(url, rest.substr(slash), options);
}

/// The file's first line, without the marks that editors put around it.
std::string read_password_file(StoreUrl& url, const std::string& option, const std::string& path) {
  std::array<char, 4096> line{};
  std::ifstream file(path);
  if (!file) {
    url.reject(
        fmt::format("cannot read the {}: {}", option, std::generic_category().message(errno)));
    return "";
  }
  file.getline(line.data(), line.size());
  std::string password(absl::StripSuffix(absl::StripPrefix(line.data(), "\xEF\xBB\xBF"), "\r"));
  if (!file || password.empty()) {
    url.reject(fmt::format("the first line of the {} must be a password of 1 to {} bytes", option,
                           line.size() - 1));
  }
  return password;
}

/// Takes the options `user`, `password_file` and `password_env`, each with `prefix` before it.
void take_credentials(StoreUrl& url, const std::string& prefix, Credentials& credentials) {
  if (const auto user = url.take_text(prefix + "user")) {
    if (!credentials.user.empty()) url.reject("the user is given twice");
    credentials.user = *user;
  }
  const auto file = url.take_text(prefix + "password_file");
  const auto variable = url.take_text(prefix + "password_env");
  if ((file && variable) || ((file || variable) && !credentials.password.empty())) {
    url.reject("the password is given twice");
  } else if (file) {
    credentials.password = read_password_file(url, prefix + "password_file", *file);
  } else if (variable) {
    const char* value = std::getenv(variable->c_str());  // NOLINT(concurrency-mt-unsafe)
    credentials.password = value == nullptr ? "" : value;
    if (credentials.password.empty()) {
      url.reject(fmt::format("the variable that {}password_env names is unset or empty", prefix));
    }
  }
}

TlsSettings take_tls_settings(StoreUrl& url) {
  TlsSettings tls;
  tls.ca_file = url.take_text("tls_ca_file").value_or("");
  tls.cert_file = url.take_text("tls_cert_file").value_or("");
  tls.key_file = url.take_text("tls_key_file").value_or(tls.cert_file);
  tls.server_name = url.take_text("tls_server_name").value_or("");
  if (tls.cert_file.empty() && !tls.key_file.empty())
    url.reject("tls_key_file needs tls_cert_file");
  return tls;
}

void take_store_settings(StoreUrl& url, Options& options) {
  if (const auto deadline = url.take_duration("deadline", kSecond / 1000, kMinute)) {
    options.deadline = std::chrono::microseconds(*deadline);
  }
  options.prefix = url.take_text("prefix").value_or(options.prefix);
  options.anonymous_capacity =
      url.take_count("anonymous_capacity", 1, 1'000'000'000).value_or(options.anonymous_capacity);
  options.max_pending = url.take_count("max_pending", 1, 10'000'000).value_or(options.max_pending);
  const std::string clock = url.take_text("clock").value_or("redis");
  if (clock == "caller") {
    options.clock = BucketClock::caller;
  } else if (clock == "wall") {
    options.clock = BucketClock::wall;
  } else if (clock != "redis") {
    url.reject("clock must be redis, wall or caller");
  }
}

}  // namespace

absl::StatusOr<Options> read_options(StoreUrl& url) {
  const auto* scheme = std::find_if(kSchemes.begin(), kSchemes.end(), [&](const Scheme& known) {
    return known.name == url.scheme();
  });
  if (scheme == kSchemes.end()) {
    url.reject(fmt::format(
        "there is no store {}:; those for Redis are redis:, redis+cluster:, redis+sentinel:, the "
        "same with rediss for TLS, and redis+unix:",
        url.scheme()));
    return url.finish();
  }

  Options options;
  options.deployment = scheme->deployment;
  if (scheme->name == "redis+unix") {
    options.addresses.push_back({url.path(), 0});
    if (options.addresses[0].host.size() > kMaxSocketPath) {
      url.reject(fmt::format("a socket's path may have {} bytes at most", kMaxSocketPath));
    }
    options.database = static_cast<unsigned>(url.take_count("db", 0, INT32_MAX).value_or(0));
  } else {
    read_location(url, options);
  }
  take_store_settings(url, options);
  take_credentials(url, "", options.credentials);
  if (options.deployment == Deployment::sentinel) {
    take_credentials(url, "sentinel_", options.sentinel_credentials);
  }
  const TlsSettings tls = scheme->tls ? take_tls_settings(url) : TlsSettings{};
  if (absl::Status status = url.finish(); !status.ok()) return status;

  if (scheme->tls) {
    auto context = load_tls_context(tls);
    if (!context.ok()) return context.status();
    options.tls = *std::move(context);
  }
  return options;
}

}  // namespace tilegate::redis
