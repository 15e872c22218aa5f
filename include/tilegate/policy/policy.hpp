#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tilegate/policy/detail/compile_callers.hpp"
#include "tilegate/policy/detail/compile_domains.hpp"
#include "tilegate/policy/detail/compile_waiting.hpp"
#include "tilegate/policy/detail/version.hpp"

namespace tilegate {

/// A checked policy, ready for a gate. Immutable, and so thread-safe.
class Policy {
  struct Private {
    explicit Private() = default;
  };

 public:
  /// Checks and compiles a definition. Blocks only to read the time zone's file.
  ///
  /// Adds every error and warning to `diagnostics`, if given. Fails with `InvalidArgument` and a
  /// line for each error, those that `diagnostics` held before included.
  static absl::StatusOr<std::shared_ptr<const Policy>> build(PolicyDefinition definition,
                                                             Diagnostics* diagnostics = nullptr) {
    Diagnostics own;
    Diagnostics& report = diagnostics != nullptr ? *diagnostics : own;
    const absl::TimeZone zone = load_zone(definition.timezone, report);
    auto policy = std::make_shared<Policy>(Private{}, std::move(definition), zone);
    detail::CompiledPolicy& compiled = policy->compiled_;
    check_grids(compiled.definition, report);
    check_key_prefix(compiled, report);
    detail::DomainCompiler(compiled, report).compile();
    detail::CallerCompiler(compiled, report).compile();
    detail::WaitingCompiler(compiled, report).compile();
    if (report.has_errors()) return report.status();
    compiled.version = detail::version_of(compiled);
    return std::shared_ptr<const Policy>(std::move(policy));
  }

  Policy(Private /*unused*/, PolicyDefinition definition, absl::TimeZone zone)
      : compiled_(std::move(definition), zone) {}

  /// What it was built from. Copy and edit that to build the next one.
  const PolicyDefinition& definition() const { return compiled_.definition; }

  /// A digest of its meaning: comments, spelling and the order of keys don't change it.
  const std::string& version() const { return compiled_.version; }

  /// The periods of its time zone.
  const Calendar& calendar() const { return compiled_.calendar; }

  /// Whether a store with this `max_claims` can charge all the limits that may govern one request.
  /// If not, it fails with `FailedPrecondition` and says which those are.
  absl::Status check_claims(std::size_t max_claims) const {
    if (compiled_.most_claims <= max_claims) return absl::OkStatus();
    const Diagnostic problem = {
        Severity::error, compiled_.most_claims_origin,
        fmt::format(
            "a request of {} is charged to {} sets of limits at once, but the store takes {}",
            compiled_.most_claims_cause, compiled_.most_claims, max_claims),
        "remove one of those limits, or use a store whose `max_claims` is higher"};
    return absl::FailedPreconditionError(problem.to_string());
  }

  /// For the library's own use; no part of the stable interface.
  const detail::CompiledPolicy& compiled() const { return compiled_; }

 private:
  static absl::TimeZone load_zone(const Setting& setting, Diagnostics& report) {
    const std::string& name = setting.value;
    // Abseil also takes paths and `localtime`, which would differ from one replica to the next.
    const bool is_name = !name.empty() && name != "localtime" && name.front() != '/' &&
                         name.find_first_of(".:") == name.npos;
    absl::TimeZone zone;
    if (!is_name || !absl::LoadTimeZone(name, &zone)) {
      report.error(setting.origin, fmt::format("unknown time zone {}", detail::quote(name)),
                   "use an IANA name such as Europe/Berlin, and have tzdata installed");
    }
    return zone;
  }

  static void check_key_prefix(const detail::CompiledPolicy& policy, Diagnostics& report) {
    const Setting& prefix = policy.definition.identity.path_prefix;
    if (prefix.value.empty()) return;
    const detail::Segments& segments = policy.key_prefix;
    const auto is_plain = [](std::string_view segment) {
      return std::all_of(segment.begin(), segment.end(), [](unsigned char c) {
        return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '~';
      });
    };
    if (segments.size() < 2 || segments.back() != detail::kKeySegment ||
        !std::all_of(segments.begin(), segments.end() - 1, is_plain)) {
      report.error(prefix.origin,
                   fmt::format("{} is no prefix for keys", detail::quote(prefix.value)),
                   "write one or more fixed segments and then {key}, like \"/k/{key}\"");
    }
  }

  static void check_grids(const PolicyDefinition& definition, Diagnostics& report) {
    absl::flat_hash_set<std::string_view> names;
    for (const Grid& grid : definition.grids) {
      detail::check_name(grid.name, "a grid's name", grid.origin, report);
      if (!names.insert(grid.name).second) {
        detail::report_duplicate("grids", grid.name, grid.origin, report);
      }
      const auto usable = [](double metres) { return std::isfinite(metres) && metres > 0; };
      if (grid.resolutions.empty() ||
          !std::all_of(grid.resolutions.begin(), grid.resolutions.end(), usable)) {
        report.error(grid.origin,
                     fmt::format("the grid {} lacks a resolution", detail::quote(grid.name)),
                     "list each level's metres a pixel, all above zero");
      }
    }
  }

  detail::CompiledPolicy compiled_;
};

}  // namespace tilegate
