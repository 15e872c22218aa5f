#pragma once

// A policy as its author writes it, in code or in a file. See docs/reference/policy.md.
// Members may be added at the end of any of these structs.

#include <absl/time/civil_time.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/cost/cost_model.hpp"
#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/limits/counters.hpp"
#include "tilegate/policy/address.hpp"
#include "tilegate/policy/diagnostics.hpp"

namespace tilegate {

/// Local times in minutes since midnight, from `from` up to `to`. May cross midnight.
struct Hours {
  int from = 0;  ///< 0 to 1439.
  int to = 0;    ///< 0 to 1440.

  constexpr bool contains(int minute) const {
    return from < to ? from <= minute && minute < to : from <= minute || minute < to;
  }
};

struct TimeRange {
  Allowance allowance = {};
  std::optional<Hours> hours = {};  ///< None is all day.
  bool disabled = false;            ///< As if it were absent.
  bool disallowed = false;          ///< Refuses every request.
  Origin origin = {};
};

struct Rule {
  std::vector<TimeRange> time_ranges = {};
  std::vector<Network> networks = {};     ///< None is every address.
  std::vector<std::string> domains = {};  ///< None is every domain.
  std::string name = {};                  ///< Optional; names its counters.
  Origin origin = {};
  /// Patterns such as `https://*.example.org`, or `none`. None is every web origin.
  std::vector<std::string> origins = {};
  std::vector<std::string> user_agents = {};  ///< With `*` for any text. None is every client.
};

/// The rules that give one allowance to every address, all day.
inline std::vector<Rule> always(Allowance allowance) {
  return {Rule{{TimeRange{std::move(allowance)}}}};
}

/// How a caller's requests wait, and its part of a pool.
struct Queueing {
  std::optional<Micros> max_wait =
      {};                            ///< The longest wait for a bucket, in place of the domain's.
  std::optional<double> share = {};  ///< Its weight when a pool is contended. Default: 1.
  std::optional<std::int64_t> max_concurrent = {};  ///< The most slots of a pool that it holds.
};

struct Tier {
  std::string name;
  std::vector<Rule> rules = {};
  std::string description = {};
  std::optional<CostSettings> cost = {};  ///< Laid over each domain's.
  Origin origin = {};
  Queueing queueing = {};
};

/// A reference to a tier, or rules of one's own. It is an error to give both.
struct Entitlement {
  std::string tier = {};
  std::vector<Rule> rules = {};
  Origin origin = {};
};

/// The SHA-256 digest of an API key.
using ApiKeyDigest = std::array<std::uint8_t, 32>;

/// A time on the wall clock of the policy's zone, or of UTC.
struct DateTime {
  absl::CivilSecond civil;
  bool is_utc = false;
};

/// A key with a name, and with restrictions if need be. It spends its consumer's allowance.
struct ApiKey {
  std::string name;
  ApiKeyDigest digest = {};
  std::optional<DateTime> expires = {};  ///< The first moment at which it no longer works.
  bool active = true;
  std::vector<std::string> origins = {};      ///< As in a rule.
  std::vector<Network> networks = {};         ///< None is every address.
  std::vector<std::string> domains = {};      ///< None is every domain.
  Entitlement entitlement = {};               ///< Limits on top of the consumer's.
  std::optional<Allowance> per_visitor = {};  ///< For each address, on top of the rest.
  Origin origin = {};
};

/// Raises the limit of a consumer's longest quota, for the period that holds `date`.
struct TopUp {
  Units units = 0;
  absl::CivilDay date = {};
  std::string domain = {};  ///< Needed if that quota counts in several domains by themselves.
  std::string description = {};
  Origin origin = {};
};

struct Consumer {
  std::string name;
  Entitlement entitlement = {};
  std::vector<ApiKeyDigest> api_keys = {};
  std::string username = {};  ///< Another name by which a host may know it.
  std::string id = {};        ///< Names its counters in place of `name`, so it can be renamed.
  bool active = true;
  Origin origin = {};
  std::vector<ApiKey> keys = {};         ///< Beside `api_keys`, which have no restrictions.
  std::optional<DateTime> expires = {};  ///< The first moment at which it is refused.
  int billing_day = 1;  ///< The day, from 1 to 31, on which its monthly quotas and bill start.
  std::vector<TopUp> top_ups = {};
};

struct Group {
  std::string name;
  std::string tier = {};
  std::vector<std::string> members = {};
  Origin origin = {};
};

/// A name that the policy gives as a setting, and where.
struct Setting {
  std::string value;
  Origin origin = {};
};

/// How a channel's requests are read.
enum class Protocol : std::uint8_t { path_template, ows, ogcapi, arcgis };

/// The program behind a channel, where programs read the same request differently.
enum class ServerSoftware : std::uint8_t { any, mapserver, geoserver, qgis };

inline constexpr std::array<std::string_view, 4> kServerSoftwareNames = {"any", "mapserver",
                                                                         "geoserver", "qgis"};

struct Channel {
  std::string name;
  std::string url_path;
  Protocol protocol = Protocol::path_template;
  std::string host = {};                  ///< Empty is any host.
  std::vector<std::string> methods = {};  ///< None is any method.
  std::optional<RequestKind> kind = {};   ///< For a template with no zoom in it.
  std::string grid = {};                  ///< Its tiles' grid; empty is Web Mercator.
  bool free = false;                      ///< Needs no identity and costs nothing.
  Entitlement entitlement = {};           ///< Limits that all its callers share.
  Origin origin = {};
  std::optional<Setting> pool = {};  ///< A pool's name or `none`, in place of the domain's.
  ServerSoftware server = ServerSoftware::any;
  /// For a channel of files: a request is charged once for each this many bytes that it asks for.
  std::optional<std::int64_t> block_size = {};
  std::optional<std::int64_t> file_size = {};  ///< Bytes in its largest file.
};

/// A renderer's workers on one machine.
struct Pool {
  std::string name;
  std::int64_t slots = 0;  ///< How many requests may run at once.
  /// Slots that long jobs may not take. Default: a quarter, and at least one of two or more.
  std::optional<std::int64_t> reserve = {};
  Micros long_job = kSecond / 5;    ///< A request that takes longer than this is a long job.
  Micros max_wait = 20 * kSecond;   ///< The longest wait for a slot, after any wait for a bucket.
  std::int64_t max_queue = 4096;    ///< How many requests may wait for a slot.
  Micros max_hold = 300 * kSecond;  ///< After this a slot counts as free again.
  Origin origin = {};
};

/// A tile grid of the operator's own.
struct Grid {
  std::string name;
  std::vector<double> resolutions = {};  ///< Metres a pixel, by level.
  Origin origin = {};
};

/// Which families of headers tell a client its balance.
struct HeaderFamilies {
  bool x_ratelimit = true;
  bool x_quota = true;
  bool ietf = false;
};

enum class RetryAfterFormat : std::uint8_t { seconds, http_date };

/// Changes what the formulas or a `cost_model` have estimated. Called as `CostModel::estimate` is.
using AdjustEstimate = std::function<void(const MapRequest&, Estimate&)>;

/// What a domain leaves unset comes from the policy's `defaults`.
struct DomainSettings {
  std::optional<CostSettings> cost = {};
  std::shared_ptr<const CostModel> cost_model = {};  ///< Prices in place of `cost`'s formulas.
  AdjustEstimate adjust_estimate = {};               ///< Has the last word on each price.
  std::optional<FailMode> on_read_failure = {};      ///< Default: open.
  std::optional<FailMode> on_write_failure = {};     ///< Default: closed.
  std::optional<Units> closed_above_cost = {};
  std::optional<double> enforce_percent = {};  ///< 0 to 100. Default: 100.
  std::optional<std::string> bulk_url = {};
  std::optional<std::string> async_url = {};
  std::optional<HeaderFamilies> headers = {};
  std::optional<RetryAfterFormat> retry_after = {};
  std::optional<std::vector<std::string>> cors = {};  ///< Origins, or `*`.
  Origin origin = {};
  std::optional<Micros> max_wait = {};  ///< The longest wait for a bucket. Default: 0.
  std::optional<Setting> pool = {};     ///< A pool's name, or `none`, which is the default.
};

struct Domain {
  std::string name;
  std::vector<Channel> channels = {};
  DomainSettings settings = {};
  Origin origin = {};
};

struct Anonymous {
  Entitlement entitlement = {};  ///< With none, anonymous callers are refused.
  int ipv4_prefix = 32;          ///< Callers within one prefix count as one.
  int ipv6_prefix = 64;
  Origin origin = {};
  /// In place of their tier's. `share` is that of all anonymous callers together.
  Queueing queueing = {};
  std::optional<Allowance> per_network = {};  ///< For each /24 or /48, on top of a caller's own.
  std::optional<Allowance> together = {};     ///< For all of them, on top of the rest.
};

/// Where a request carries its API key. An empty name turns that place off.
struct Identity {
  std::string header = "x-api-key";
  std::string parameter = "key";
  std::vector<std::string> more_headers = {};     ///< Tried in order after `header`.
  std::vector<std::string> more_parameters = {};  ///< Tried in order after `parameter`.
  Setting path_prefix = {};  ///< Such as `/k/{key}`. Every channel is reached below it too.
};

/// What happens to a caller whom none of its rules matches.
enum class Unmatched : std::uint8_t { refuse, allow };

struct PolicyDefinition {
  std::vector<Tier> tiers;
  std::vector<Consumer> consumers;
  std::vector<Group> groups;
  std::vector<Domain> domains;
  std::vector<Channel> channels;  ///< Those of the domain `default`; tried after the domains'.
  std::vector<Grid> grids;
  DomainSettings defaults;
  Anonymous anonymous;
  Setting default_tier;
  Setting timezone = {"UTC"};          ///< An IANA name.
  std::optional<Unmatched> unmatched;  ///< Default: refuse where there are domains, else allow.
  std::vector<Network> trusted_proxies;
  Identity identity;
  std::string domain_header;  ///< If set, a trusted proxy may name the domain in this header.
  std::string prices_path = "/.well-known/tilegate";
  std::vector<Pool> pools = {};
};

}  // namespace tilegate
