#include "drawing/vector_map.hpp"

#include <gdal_alg.h>
#include <ogr_geometry.h>

#include <array>
#include <utility>

#include "drawing/gdal_support.hpp"

namespace tile_server {
namespace {

using Points = std::vector<Point>;

/// GDAL draws hard edges, so it draws this many times too large and the result is averaged.
constexpr int kOversampling = 2;
/// How far outside the canvas, in its pixels, a shape can still leave a mark.
constexpr double kCanvasMargin = 16;

constexpr std::array<Colour, static_cast<std::size_t>(Ink::land) + kLandTints> kPalette = {
    Colour{},
    Colour::opaque(0xcfe3ee),
    Colour::opaque(0xbdd6e4),
    Colour::opaque(0x7f8c93),
    Colour::opaque(0x2f6690),
    Colour::opaque(0xc8553d),
    Colour::opaque(0xf6efd9),
    Colour::opaque(0xe2ecd0),
    Colour::opaque(0xf5e0cf),
    Colour::opaque(0xe8e1ee),
    Colour::opaque(0xefe7bf),
    Colour::opaque(0xd8e9dc)};

/// Keeps the side of a path where `sign * (point.*axis - edge)` is not negative.
Points cut(const Points& path, bool closed, double Point::* axis, double edge, double sign) {
  Points kept;
  for (std::size_t i = 0; i < path.size(); ++i) {
    const Point& to = path[i];
    const Point& from = i > 0 ? path[i - 1] : closed ? path.back() : to;
    const bool inside = sign * (to.*axis - edge) >= 0;
    if (inside != (sign * (from.*axis - edge) >= 0)) {
      const double along = (edge - from.*axis) / (to.*axis - from.*axis);
      kept.push_back({from.x + along * (to.x - from.x), from.y + along * (to.y - from.y)});
      kept.back().*axis = edge;
    }
    if (inside) kept.push_back(to);
  }
  return kept;
}

/// Geometries in pixels, each with its ink.
class Batch {
 public:
  void add(std::unique_ptr<OGRGeometry> geometry, Ink ink) {
    handles_.push_back(OGRGeometry::ToHandle(geometry.get()));
    owned_.push_back(std::move(geometry));
    inks_.push_back(static_cast<double>(ink));
  }

  /// Draws with a square pen of this many pixels a side.
  bool burn(GDALDataset& canvas, int pen) {
    int band = 1;
    for (int stroke = 0; stroke < pen * pen && !handles_.empty(); ++stroke) {
      const std::div_t nib = std::div(stroke, pen);
      const double middle = (pen - 1) / 2.0;
      std::array<double, 6> shift = {nib.quot - middle, 1, 0, nib.rem - middle, 0, 1};
      canvas.SetGeoTransform(shift.data());
      if (GDALRasterizeGeometries(&canvas, 1, &band, static_cast<int>(handles_.size()),
                                  handles_.data(), nullptr, nullptr, inks_.data(), nullptr, nullptr,
                                  nullptr) != CE_None) {
        return false;
      }
    }
    return true;
  }

 private:
  std::vector<std::unique_ptr<OGRGeometry>> owned_;
  std::vector<OGRGeometryH> handles_;
  std::vector<double> inks_;
};

/// One picture in the making.
class Drawing {
 public:
  explicit Drawing(const View& view) : canvas_(view) {
    canvas_.width *= kOversampling;
    canvas_.height *= kOversampling;
    visible_.include(canvas_.to_lon_lat({-kCanvasMargin, -kCanvasMargin}));
    visible_.include(
        canvas_.to_lon_lat({canvas_.width + kCanvasMargin, canvas_.height + kCanvasMargin}));
  }

  void add(const Shape& shape) {
    // The rings of every copy of the world make one polygon, so a hole finds its outer ring on
    // whichever side of the antimeridian each began.
    std::unique_ptr<OGRPolygon> area;
    for (const Path& path : shape.paths) {
      Box bounds = path.bounds;
      if (path.pole != 0) bounds.include({bounds.min_x, path.pole});
      for (const double turn : {-360.0, 0.0, 360.0}) {
        if (bounds.moved_east(turn).touches(visible_)) add(shape, path, turn, area);
      }
    }
    if (area) areas_.add(std::move(area), shape.ink);
  }

  Image finish() {
    const GDALDatasetUniquePtr inks = create_in_memory(canvas_.width, canvas_.height, 1, GDT_Byte);
    const int pen = canvas_.scale + 1;
    if (!inks || !areas_.burn(*inks, 1) || !lines_.burn(*inks, pen) || !dots_.burn(*inks, 1)) {
      throw gdal_failure("draw the map");
    }
    const int width = canvas_.width / kOversampling;
    Image image(width, canvas_.height / kOversampling);
    std::vector<std::uint8_t> rows(static_cast<std::size_t>(canvas_.width) * kOversampling);
    for (int y = 0; y < canvas_.height; y += kOversampling) {
      if (inks->GetRasterBand(1)->RasterIO(GF_Read, 0, y, canvas_.width, kOversampling, rows.data(),
                                           canvas_.width, kOversampling, GDT_Byte, 0, 0,
                                           nullptr) != CE_None) {
        throw gdal_failure("draw the map");
      }
      const std::uint8_t* above = rows.data();
      const std::uint8_t* below = above + canvas_.width;
      Colour* row = image.row(y / kOversampling);
      for (int x = 0; x < width; ++x, above += kOversampling, below += kOversampling) {
        row[x] = average(above[0], above[1], below[0], below[1]);
      }
    }
    return image;
  }

 private:
  void add(const Shape& shape, const Path& path, double turn, std::unique_ptr<OGRPolygon>& area) {
    Points pixels;
    pixels.reserve(path.points.size() + 2);
    for (const Point& at : path.points) pixels.push_back(canvas_.to_pixel({at.x + turn, at.y}));
    if (shape.kind == Shape::Kind::dot) return add_dot(pixels.front(), shape.ink);
    if (shape.kind == Shape::Kind::line) return add_line(std::move(pixels), shape.ink);

    if (shape.outline != Ink::none) add_line(pixels, shape.outline);
    if (path.pole != 0) {
      pixels.push_back(canvas_.to_pixel({path.points.back().x + turn, path.pole}));
      pixels.push_back(canvas_.to_pixel({path.points.front().x + turn, path.pole}));
    }
    auto ring = clipped<OGRLinearRing>(std::move(pixels), /*closed=*/true);
    if (ring->IsEmpty()) return;
    ring->closeRings();
    if (!area) area = std::make_unique<OGRPolygon>();
    area->addRingDirectly(ring.release());
  }

  void add_line(Points pixels, Ink ink) {
    auto line = clipped<OGRLineString>(std::move(pixels), /*closed=*/false);
    if (!line->IsEmpty()) lines_.add(std::move(line), ink);
  }

  void add_dot(Point centre, Ink ink) {
    const double radius = 3.0 * kOversampling * canvas_.scale;
    Points rim;
    for (int degrees = 0; degrees < 360; degrees += 30) {
      const double angle = degrees * kRadiansPerDegree;
      rim.push_back({centre.x + radius * std::cos(angle), centre.y + radius * std::sin(angle)});
    }
    auto dot = std::make_unique<OGRPolygon>();
    dot->addRingDirectly(clipped<OGRLinearRing>(std::move(rim), /*closed=*/true).release());
    dot->closeRings();
    dots_.add(std::move(dot), ink);
  }

  /// At deep zooms a path's ends lie further off than GDAL's integers reach. What is cut off is
  /// replaced by a run along the margin, out of sight.
  template <class Curve>
  std::unique_ptr<Curve> clipped(Points pixels, bool closed) const {
    pixels = cut(pixels, closed, &Point::x, -kCanvasMargin, 1);
    pixels = cut(pixels, closed, &Point::y, -kCanvasMargin, 1);
    pixels = cut(pixels, closed, &Point::x, canvas_.width + kCanvasMargin, -1);
    pixels = cut(pixels, closed, &Point::y, canvas_.height + kCanvasMargin, -1);
    auto curve = std::make_unique<Curve>();
    curve->setNumPoints(static_cast<int>(pixels.size()));
    int index = 0;
    for (const Point& pixel : pixels) curve->setPoint(index++, pixel.x, pixel.y);
    return curve;
  }

  static Colour average(std::uint8_t a, std::uint8_t b, std::uint8_t c, std::uint8_t d) {
    if (a == b && b == c && c == d) return kPalette[a];
    int red = 0, green = 0, blue = 0, inked = 0;
    for (const std::uint8_t ink : {a, b, c, d}) {
      red += kPalette[ink].red;
      green += kPalette[ink].green;
      blue += kPalette[ink].blue;
      inked += kPalette[ink].alpha / 255;
    }
    if (inked == 0) return kPalette[a];
    const auto byte = [](int value) { return static_cast<std::uint8_t>(value); };
    return {byte(red / inked), byte(green / inked), byte(blue / inked), byte(inked * 255 / 4)};
  }

  View canvas_;
  Box visible_;
  Batch areas_;
  Batch lines_;
  Batch dots_;
};

class VectorMap final : public Map {
 public:
  explicit VectorMap(Shapes shapes) : shapes_(std::move(shapes)) {
    for (const Shape& shape : shapes_) {
      for (const Path& path : shape.paths) {
        extent_.include({path.bounds.min_x, path.bounds.min_y});
        extent_.include({path.bounds.max_x, path.bounds.max_y});
        if (path.pole != 0) extent_.include({0, path.pole});
      }
    }
    // A lone point needs some room around it.
    constexpr double kRoom = 1e-4;
    extent_ = within_world({extent_.min_x - kRoom, extent_.min_y - kRoom, extent_.max_x + kRoom,
                            extent_.max_y + kRoom});
  }

  Box extent() const override { return extent_; }

  Image draw(const View& view) const override {
    Drawing drawing(view);
    for (const Shape& shape : shapes_) drawing.add(shape);
    return drawing.finish();
  }

 private:
  Shapes shapes_;
  Box extent_;
};

}  // namespace

std::unique_ptr<Map> make_vector_map(Shapes shapes) {
  return std::make_unique<VectorMap>(std::move(shapes));
}

}  // namespace tile_server
