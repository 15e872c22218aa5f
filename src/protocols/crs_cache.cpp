#include "protocols/crs_cache.hpp"

#include <new>

namespace tilegate::protocols {
namespace {

bool is_same_box(const Box& a, const Box& b) {
  return a.min_x == b.min_x && a.min_y == b.min_y && a.max_x == b.max_x && a.max_y == b.max_y;
}

}  // namespace

std::optional<CrsFacts> CrsCache::describe(std::string_view code) const noexcept try {
  for (const auto& [known, facts] : described_) {
    if (known == code) return facts;
  }
  return described_.emplace_back(code, resolver_.describe(code)).second;
} catch (const std::bad_alloc&) {
  return std::nullopt;  // The box then takes its dearer reading.
}

std::optional<GeoBox> CrsCache::to_wgs84(std::string_view code, const Box& box) const noexcept try {
  for (const Transform& known : transformed_) {
    if (known.code == code && is_same_box(known.box, box)) return known.bounds;
  }
  if (transformed_.size() == kMaxTransforms) return std::nullopt;
  transformed_.push_back({std::string(code), box, resolver_.to_wgs84(code, box)});
  return transformed_.back().bounds;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

}  // namespace tilegate::protocols
