#pragma once

// The formulas: what one layer of a request costs. docs/pricing.md states them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tilegate/cost/cost_settings.hpp"
#include "tilegate/cost/detail/location_table.hpp"
#include "tilegate/cost/detail/weight_table.hpp"
#include "tilegate/cost/map_request.hpp"

namespace tilegate::detail {

inline constexpr double kTilePixels = 256 * 256;
/// The side of a map whose size the request leaves to the server.
inline constexpr double kAssumedMapSide = 1024;

inline constexpr std::string_view kNeedsResolution =
    "the coverage's size is unknown: the request has no size or resolution, and the layer no "
    "native_resolution";
inline constexpr std::string_view kNeedsExtent =
    "the coverage's size is unknown: the request has no size or box, and the layer no extent";
inline constexpr std::string_view kNeedsExtentAndResolution =
    "the coverage's size is unknown: the request has no size or box, and the layer no extent and "
    "no native_resolution";

class LayerRate {
 public:
  /// Needs `layer` as `with_defaults` leaves it, and the table of its `by_location` if it has one.
  /// Its `factor` is left to the caller.
  LayerRate(const LayerCost& layer, std::shared_ptr<const LocationTable> location)
      : weights_(layer),
        location_(std::move(location)),
        fixed_(layer.fixed.value_or(0)),
        features_per_unit_(*layer.features_per_unit),
        features_per_km2_(*layer.features_per_km2),
        max_features_(layer.max_features ? static_cast<double>(*layer.max_features) : HUGE_VAL),
        default_limit_(static_cast<double>(*layer.default_limit)),
        join_factor_(*layer.join_factor),
        native_resolution_(layer.native_resolution.value_or(0)),
        extent_(layer.extent.value_or(GeoBox{})),
        extent_km2_(shared_km2(extent_, GeoBox{})) {
    if (layer.extent) {
      whole_ = degree_footprint({extent_.west, extent_.south, extent_.east, extent_.north});
    }
  }

  /// Whether requests of this kind are priced without the settings for features and coverages.
  static bool needs_only_weights(RequestKind kind) {
    return kind == RequestKind::tile || kind == RequestKind::map;
  }

  /// Two rates that give the same bytes give the same prices: for the kinds above, and for all.
  std::string weights_key() const {
    return bytes_of(weights_) + bytes_of(fixed_) +
           bytes_of(reinterpret_cast<std::uintptr_t>(location_.get()));
  }
  std::string key() const {
    return weights_key() +
           bytes_of(std::array{features_per_unit_, features_per_km2_, max_features_, default_limit_,
                               join_factor_, native_resolution_, extent_.west, extent_.south,
                               extent_.east, extent_.north, whole_.width});
  }

  /// Sets `missing_fact` if the request cannot be estimated.
  Amount cost(const MapRequest& request, std::string_view& missing_fact) const {
    Amount total = variable_cost(request, missing_fact);
    return total += {fixed_, fixed_};
  }

  /// The most features that a query can get, wherever it looks.
  double most_features(const MapRequest& request) const {
    const bool has_count = request.count && *request.count >= 0;
    double asked = has_count ? static_cast<double>(*request.count) : HUGE_VAL;
    if (request.paged) asked = has_count ? std::max(asked, default_limit_) : default_limit_;
    // Without an extent, `max_features` is all that is known of the layer's size.
    return request.feature_export && std::isfinite(whole_.width) ? asked
                                                                 : std::min(asked, max_features_);
  }

  /// The part of the ground that lies within the layer's extent.
  double km2(const Footprint& ground) const {
    const double area =
        ground.bounds ? shared_km2(*ground.bounds, extent_) : ground.width * ground.height / 1e6;
    return area >= 0 && area < extent_km2_ ? area : extent_km2_;
  }

 private:
  Amount variable_cost(const MapRequest& request, std::string_view& missing_fact) const {
    if (request.kind == RequestKind::tile) {
      return tile(request.tile) * (location_ ? location_->weight(Place::of(request.tile)) : 1);
    }
    if (request.kind == RequestKind::feature_info) {
      return per_feature(static_cast<double>(request.count.value_or(1)));
    }
    const auto over = [&](const Footprint& ground) {
      const double here = location_ ? location_->weight(Place::of(ground, request.region.crs)) : 1;
      if (request.kind == RequestKind::map) return map(request, ground) * here;
      if (request.kind == RequestKind::features) return features(request, ground, here);
      return coverage(request, ground, missing_fact) * here;
    };
    Amount dearest;
    if (request.region.footprints.empty()) dearest = over({HUGE_VAL, HUGE_VAL});
    for (const Footprint& ground : request.region.footprints) {
      dearest = dearer(dearest, over(ground));
    }
    return dearest;
  }

  /// Rows or columns of an image.
  struct Axis {
    double pixels = 0;
    double resolution = 0;  ///< 0 or NaN if unknown.
  };

  /// Bytes can be ordered, which numbers that may be NaN cannot.
  template <typename Numbers>
  static std::string bytes_of(const Numbers& numbers) {
    return {reinterpret_cast<const char*>(&numbers), sizeof numbers};
  }

  /// Keeps a NaN, which `std::max` would take for 1.
  static double at_least_one(double value) { return value < 1 ? 1 : value; }

  static Axis spread(double metres, double pixels) {
    return {pixels, std::isfinite(metres) ? metres / pixels : 0};
  }

  Amount tile(const Tile& asked) const {
    const Amount weight = asked.resolution == 0 ? weights_.at_zoom(asked.z)
                                                : weights_.at_resolution(asked.resolution);
    return weight * at_least_one(asked.scale * asked.scale);
  }

  Amount image(Axis x, Axis y) const {
    // Servers answer a box without area with one of their own choosing.
    const bool is_known = x.resolution > 0 && y.resolution > 0;
    return weights_.at_resolution(is_known ? std::max(x.resolution, y.resolution) : 0) *
           at_least_one(x.pixels * y.pixels / kTilePixels);
  }

  Amount map(const MapRequest& request, const Footprint& ground) const {
    const auto side = [](std::int64_t asked, std::int64_t other, double ratio) {
      if (asked > 0) return static_cast<double>(asked);
      if (other <= 0 || !std::isnormal(ratio)) return kAssumedMapSide;
      return at_least_one(static_cast<double>(other) * ratio);
    };
    const double width = side(request.width, request.height, ground.width / ground.height);
    const double height = side(request.height, request.width, ground.height / ground.width);
    return image(spread(ground.width, width), spread(ground.height, height));
  }

  Amount coverage(const MapRequest& request, const Footprint& ground,
                  std::string_view& missing_fact) const {
    const auto axis = [&](std::int64_t asked, Sampling sampling, double metres, double whole) {
      if (!std::isfinite(metres)) metres = whole;
      if (asked > 0) return spread(metres, static_cast<double>(asked));
      const double sampled = sampling.resolution > 0 ? sampling.resolution : native_resolution_;
      if (!std::isfinite(metres)) {
        missing_fact = sampled > 0 ? kNeedsExtent : kNeedsExtentAndResolution;
      } else if (sampled <= 0 && missing_fact.empty()) {
        missing_fact = kNeedsResolution;
      }
      const double resolution = sampled / std::abs(sampling.scale);
      return Axis{at_least_one(metres / resolution), resolution};
    };
    const Axis x = axis(request.width, request.sampling_x, ground.width, whole_.width);
    return image(x, axis(request.height, request.sampling_y, ground.height, whole_.height));
  }

  Amount features(const MapRequest& request, const Footprint& ground, double density) const {
    const double joined = request.join ? join_factor_ : 1;
    if (request.hits_only) return weights_.dearest() * joined;
    const double in_box = km2(ground) * features_per_km2_ * density;
    return per_feature(std::min(most_features(request), in_box)) * joined;
  }

  Amount per_feature(double count) const {
    return Amount{1, 1} * at_least_one(count / features_per_unit_);
  }

  WeightTable weights_;
  std::shared_ptr<const LocationTable> location_;  // May be null.
  double fixed_;
  double features_per_unit_;
  double features_per_km2_;
  double max_features_;
  double default_limit_;
  double join_factor_;
  double native_resolution_;
  GeoBox extent_;
  double extent_km2_;
  Footprint whole_ = {HUGE_VAL, HUGE_VAL};
};

}  // namespace tilegate::detail
