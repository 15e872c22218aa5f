#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <optional>
#include <string>

#include "mapfile.hpp"

namespace tilegate::mapserver {

/// What was read from mapfiles, in a folder that processes share. Each call blocks on the disk.
class MapfileCache {
 public:
  /// Processes share entries if they have the same `owner`. Fails if the folder cannot be made, or
  /// if another user could write to it, and so set prices.
  static absl::StatusOr<MapfileCache> open(const std::filesystem::path& folder, std::string owner);

  /// None if it is absent or damaged.
  std::optional<Mapfile> find(const MapChoice& choice) const;

  absl::Status keep(const MapChoice& choice, const Mapfile& mapfile) const;

 private:
  MapfileCache(std::filesystem::path folder, std::string owner)
      : folder_(std::move(folder)), owner_(std::move(owner)) {}

  std::filesystem::path file_of(const MapChoice& choice) const;

  std::filesystem::path folder_;
  std::string owner_;
};

}  // namespace tilegate::mapserver
