#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/cost/crs.hpp"

namespace tilegate::protocols {

/// Stands before the host's resolver for one request, whose queries may repeat a box or have
/// hundreds. For one thread.
class CrsCache final : public CrsResolver {
 public:
  /// Further boxes are not placed on the globe, so they are priced by their area on the plane.
  static constexpr std::size_t kMaxTransforms = 16;

  explicit CrsCache(const CrsResolver& resolver) : resolver_(resolver) {}

  std::optional<CrsFacts> describe(std::string_view code) const noexcept override;
  std::optional<GeoBox> to_wgs84(std::string_view code, const Box& box) const noexcept override;

 private:
  struct Transform {
    std::string code;
    Box box;
    std::optional<GeoBox> bounds;
  };

  const CrsResolver& resolver_;
  mutable std::vector<std::pair<std::string, std::optional<CrsFacts>>> described_;
  mutable std::vector<Transform> transformed_;
};

}  // namespace tilegate::protocols
