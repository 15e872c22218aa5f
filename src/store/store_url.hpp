#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/limits/units.hpp"

namespace tilegate::detail {

/// A store's URL: `scheme:location?name=value&...`.
///
/// Each part of a store takes the options that it knows, and `finish` then reports the first
/// problem, or an option that nobody took. No message quotes the location or a value, because a
/// password that was typed in the wrong place could be there.
class StoreUrl {
 public:
  static absl::StatusOr<StoreUrl> parse(std::string_view url);

  /// In lower case.
  const std::string& scheme() const { return scheme_; }
  /// What stands between the scheme's colon and the options, not yet decoded.
  const std::string& location() const { return location_; }
  /// The location as a file's path: `file:/a` and `file:///a` are the same.
  std::string path();

  std::optional<std::string> take_text(std::string_view name);
  std::optional<std::uint64_t> take_count(std::string_view name, std::uint64_t least,
                                          std::uint64_t most);
  /// A duration with its unit, such as `250ms`.
  std::optional<Micros> take_duration(std::string_view name, Micros least, Micros most);

  /// Undoes percent-encoding in a piece of the location.
  std::string decode(std::string_view text);
  /// Notes a problem for `finish`.
  void reject(std::string_view problem);

  /// Call it when all options are taken, and before acting on any.
  absl::Status finish() const;

 private:
  StoreUrl() = default;

  std::string scheme_;
  std::string location_;
  std::vector<std::pair<std::string, std::string>> options_;
  std::vector<std::string> known_;
  absl::Status problem_;
};

}  // namespace tilegate::detail
