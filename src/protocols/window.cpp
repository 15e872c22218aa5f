#include "protocols/window.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "tilegate/cost/detail/weight_table.hpp"

namespace tilegate::protocols {
namespace {

/// 0 for the map's x, 1 for its y. Grid axes count pixels, so they place nothing.
std::optional<std::size_t> map_axis(std::string_view label, bool takes_indices) {
  label = label.substr(label.rfind('/') + 1);
  if (is_named(label, {"x", "e", "east", "easting", "lon", "long", "longitude", "xaxis", "x-axis",
                       "x_axis", "lon_axis", "lon-axis", "long_axis", "long-axis"}) ||
      (takes_indices && is_named(label, {"i"}))) {
    return 0;
  }
  if (is_named(label, {"y", "n", "north", "northing", "lat", "latitude", "yaxis", "y-axis",
                       "y_axis", "lat_axis", "lat-axis"}) ||
      (takes_indices && is_named(label, {"j"}))) {
    return 1;
  }
  return std::nullopt;
}

/// Of two values for one axis, where 0 is none.
double finer(double a, double b) { return a > 0 && b > 0 ? std::min(a, b) : std::max(a, b); }

bool is_same_crs(std::string_view a, std::string_view b) {
  const std::string code = detail::crs_code(a);
  return a == b || (!code.empty() && code == detail::crs_code(b));
}

bool counts_pixels(std::string_view crs) {
  return is_named(crs.substr(crs.find_last_of(":/") + 1), {"imageCRS", "Index2D"});
}

}  // namespace

template <typename Use>
void Window::for_each_axis(std::string_view name, std::string_view list, bool takes_indices,
                           Use use) {
  for (std::string_view item : split(list, ")")) {
    if (++axes_read_ > kMaxAxes) {
      source_.refuse(name, fmt::format("gives more than {} axes", kMaxAxes));
      return;
    }
    if (item.find('(') == item.npos) {
      source_.refuse(name, "must give each axis with its values in brackets");
      return;
    }
    const Words label = split(detail::take_until(item, '('), ",");
    if (label.empty()) continue;
    if (const std::optional<std::size_t> index = map_axis(label.front(), takes_indices)) {
      if (label.size() > 1) set_crs(name, label[1]);
      const Words values = split(item, ",:\"");
      if (values.empty() || values.size() > 2) {
        source_.refuse(name, "must give an axis one or two values");
        return;
      }
      use(axes_[*index], values);
    }
  }
}

void Window::read_subsets(std::string_view name, std::string_view list) {
  for_each_axis(name, list, false, [&](Axis& axis, const Words& values) {
    const auto bound = [&](std::string_view value, double open) {
      if (value == "*") return open;
      const std::optional<double> number = parse_number(value);
      if (!number) source_.refuse(name, "must bound an axis with numbers or *");
      return number.value_or(open);
    };
    const double low = bound(values.front(), -HUGE_VAL);
    const double high = bound(values.back(), HUGE_VAL);
    const bool is_set = std::isfinite(axis.low) || std::isfinite(axis.high);
    if (is_set && (axis.low != low || axis.high != high)) {
      source_.refuse(name, "bounds one axis twice, with different values");
    }
    axis.low = low;
    axis.high = high;
  });
}

void Window::read_sizes(std::string_view name, std::string_view list) {
  for_each_axis(name, list, true, [&](Axis& axis, const Words& values) {
    for (const std::string_view value : values) {
      axis.pixels = std::max(axis.pixels, static_cast<double>(source_.size(name, value)));
    }
  });
}

void Window::read_index_ranges(std::string_view name, std::string_view list) {
  for_each_axis(name, list, true, [&](Axis& axis, const Words& values) {
    const auto low = static_cast<double>(source_.integer(name, values.front()).value_or(0));
    const auto high = static_cast<double>(source_.integer(name, values.back()).value_or(0));
    axis.pixels = std::max(axis.pixels, std::abs(high - low) + 1);
  });
}

void Window::read_resolutions(std::string_view name, std::string_view list) {
  for_each_axis(name, list, true, [&](Axis& axis, const Words& values) {
    for (const std::string_view value : values) {
      axis.resolution = finer(axis.resolution, source_.positive(name, value).value_or(0));
    }
  });
}

void Window::read_scales(std::string_view name, std::string_view list, bool shrinks) {
  for_each_axis(name, list, true, [&](Axis& axis, const Words& values) {
    for (const std::string_view value : values) {
      const double factor = source_.positive(name, value).value_or(1);
      axis.scale = std::max(axis.scale, shrinks ? 1 / factor : factor);
    }
  });
}

void Window::set_crs(std::string_view name, std::string_view crs) {
  if (crs.empty()) return;
  if (!crs_.empty() && !is_same_crs(crs_, crs)) source_.refuse(name, "names a second CRS");
  crs_ = crs;
}

void Window::set_box(const Box& box) {
  axes_[0].low = box.min_x;
  axes_[0].high = box.max_x;
  axes_[1].low = box.min_y;
  axes_[1].high = box.max_y;
}

void Window::set_size(std::int64_t width, std::int64_t height) {
  axes_[0].pixels = std::max(axes_[0].pixels, static_cast<double>(width));
  axes_[1].pixels = std::max(axes_[1].pixels, static_cast<double>(height));
}

void Window::set_resolution(double x, double y) {
  axes_[0].resolution = finer(axes_[0].resolution, x);
  axes_[1].resolution = finer(axes_[1].resolution, y);
}

void Window::set_scale(double scale) {
  for (Axis& axis : axes_) axis.scale = std::max(axis.scale, scale);
}

std::optional<Box> Window::box() const {
  const auto is_open = [](const Axis& axis) {
    return std::isinf(axis.low) && std::isinf(axis.high);
  };
  if (is_open(axes_[0]) && is_open(axes_[1])) return std::nullopt;
  return Box{axes_[0].low, axes_[1].low, axes_[0].high, axes_[1].high};
}

/// 0 if the request alone does not tell.
std::int64_t Window::pixels(const Axis& axis, bool in_box_units, bool in_indices) const {
  const double span = std::abs(axis.high - axis.low);
  double count = axis.pixels;
  if (axis.resolution > 0 && in_box_units && std::isfinite(span) && axis.low <= axis.high) {
    count = std::max({count, span / axis.resolution, 1.0});
  } else if (axis.resolution > 0 && count > 0) {
    source_.refuse("RESOLUTION", "contradicts the size that is given for the same axis");
  }
  if (count > 0) {
    count *= std::max(axis.scale, 1.0);
  } else if (in_indices && std::isfinite(span)) {
    count = (span + 1) * (axis.scale > 0 ? axis.scale : 1);
  }
  return detail::whole_units(count);
}

void Window::describe(std::string_view output_crs, MapRequest& request) const {
  const bool in_indices = counts_pixels(crs_);
  const bool in_box_units = !in_indices && (output_crs.empty() || is_same_crs(output_crs, crs_));
  request.width = pixels(axes_[0], in_box_units, in_indices);
  request.height = pixels(axes_[1], in_box_units, in_indices);

  // Of the units that a CRS may have, metres give the most pixels.
  const double metres_per_unit =
      source_.facts(output_crs.empty() ? crs_ : output_crs).value_or(CrsFacts{}).metres_per_unit;
  const auto sampling = [metres_per_unit](const Axis& axis) {
    const double scale = axis.resolution > 0 ? std::max(axis.scale, 1.0) : axis.scale;
    return Sampling{axis.resolution * metres_per_unit, scale > 0 ? scale : 1};
  };
  request.sampling_x = sampling(axes_[0]);
  request.sampling_y = sampling(axes_[1]);

  if (in_indices) return;
  request.region.crs = detail::crs_code(crs_);
  if (const std::optional<Box> asked = box()) {
    request.region = source_.place_either_way(*asked, crs_, AxisOrder::east_north);
  }
}

}  // namespace tilegate::protocols
