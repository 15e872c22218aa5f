#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocols/source.hpp"

namespace tilegate::protocols {

/// Which part of a coverage is asked for, and how finely. WCS and OGC API say it axis by axis, as
/// in `Lat(45,50)` and `Lon(5:15),Lat(45:50)`. Axes other than the two of the map are passed over.
class Window {
 public:
  explicit Window(Source& source) : source_(source) {}

  // Each takes a parameter's name and its list of axes.
  void read_subsets(std::string_view name, std::string_view list);
  void read_sizes(std::string_view name, std::string_view list);
  void read_index_ranges(std::string_view name, std::string_view list);
  void read_resolutions(std::string_view name, std::string_view list);
  /// With `shrinks`, a factor of 2 halves the pixels along its axis, and without it doubles them.
  void read_scales(std::string_view name, std::string_view list, bool shrinks);

  /// The CRS of the box, from the parameter `name`.
  void set_crs(std::string_view name, std::string_view crs);
  /// x is the easting or longitude.
  void set_box(const Box& box);
  /// 0 is none, for each of these.
  void set_size(std::int64_t width, std::int64_t height);
  void set_resolution(double x, double y);
  void set_scale(double scale);

  /// Open where no subset closes it. None if it is open all round.
  std::optional<Box> box() const;

  /// Sets the size, sampling and region of `request`. Resolutions are in the units of `output_crs`
  /// or, if that is empty, of the box.
  void describe(std::string_view output_crs, MapRequest& request) const;

 private:
  /// In all of a request's subsets, sizes and scales.
  static constexpr std::size_t kMaxAxes = 256;
  static_assert(kMaxAxes <= kMaxWords);

  struct Axis {
    double low = -HUGE_VAL;
    double high = HUGE_VAL;
    double pixels = 0;
    double resolution = 0;
    double scale = 0;
  };

  /// Calls `use(axis, values)` for each map axis in `list`.
  template <typename Use>
  void for_each_axis(std::string_view name, std::string_view list, bool takes_indices, Use use);

  std::int64_t pixels(const Axis& axis, bool in_box_units, bool in_indices) const;

  Source& source_;
  std::array<Axis, 2> axes_;
  std::size_t axes_read_ = 0;
  std::string_view crs_;
};

}  // namespace tilegate::protocols
