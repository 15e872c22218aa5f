#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "mapfile_cache.hpp"

namespace tilegate::mapserver {

/// A filter for each mapfile. Its policy is the main filter's with what the mapfile adds, and it
/// shares the main filter's store, queue and observers. So an admission can be settled for as long
/// as the main filter lives, even if the filter that made it is gone. Not thread-safe.
class MapFilters {
 public:
  /// `main` and `config` must outlive it.
  MapFilters(http::Filter& main, configObj& config, Options options,
             const std::string& policy_path);

  /// The main filter if the request's mapfile cannot be read. Valid until the next call. Blocks on
  /// the disk.
  const http::Filter& of(const cgiRequestObj& request);

 private:
  /// Beyond this number, the least recently used mapfile is dropped.
  static constexpr std::size_t kMaxMaps = 64;

  struct Map {
    Mapfile file;
    Micros used_at = 0;
    std::shared_ptr<const Policy> policy = {};  ///< The main filter's, when these were made.
    /// By their cap on features. None where the policy and the mapfile contradict each other.
    std::map<Units, std::optional<http::Filter>> filters = {};
  };

  Map* current_map(const MapChoice& choice);
  std::optional<Mapfile> read(const MapChoice& choice, Micros now) const;
  std::optional<http::Filter> make_filter(const Map& map, Units max_features) const;
  void warn(std::string_view consequence, const absl::Status& cause) const;

  http::Filter& main_;
  configObj& config_;
  Options options_;
  std::optional<MapfileCache> cache_;
  std::map<std::pair<std::string, bool>, Map> maps_;  // By path, and whether that is configured.
};

}  // namespace tilegate::mapserver
