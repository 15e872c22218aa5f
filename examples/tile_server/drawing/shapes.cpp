#include "drawing/shapes.hpp"

#include <fmt/format.h>
#include <ogrsf_frmts.h>

#include <memory>

#include "drawing/gdal_support.hpp"

namespace tile_server {
namespace {

/// Turns one feature's geometry, already in degrees, into shapes.
class ShapeCollector final : public OGRDefaultConstGeometryVisitor {
 public:
  ShapeCollector(Shapes& shapes, Ink tint) : shapes_(shapes), tint_(tint) {}

  using OGRDefaultConstGeometryVisitor::visit;

  void visit(const OGRPoint* point) override {
    if (point->IsEmpty()) return;
    shapes_.push_back(
        {Shape::Kind::dot, Ink::dot, Ink::none, {Path({{point->getX(), point->getY()}})}});
  }

  void visit(const OGRLineString* line) override {
    if (line->IsEmpty()) return;
    shapes_.push_back({Shape::Kind::line, Ink::line, Ink::none, {unbroken(*line)}});
    shapes_.back().paths.front().pole = 0;
  }

  void visit(const OGRPolygon* polygon) override {
    Shape area{Shape::Kind::area, tint_, Ink::border, {}};
    for (const OGRLinearRing* ring : *polygon) {
      if (!ring->IsEmpty()) area.paths.push_back(unbroken(*ring));
    }
    if (!area.paths.empty()) shapes_.push_back(std::move(area));
  }

 private:
  /// Undoes the jump of 360 degrees at the antimeridian.
  static Path unbroken(const OGRSimpleCurve& curve) {
    std::vector<Point> points;
    points.reserve(static_cast<std::size_t>(curve.getNumPoints()));
    for (int i = 0; i < curve.getNumPoints(); ++i) {
      const double turns = i == 0 ? 0 : std::round((points.back().x - curve.getX(i)) / 360);
      points.push_back({curve.getX(i) + 360 * turns, curve.getY(i)});
    }
    return Path(std::move(points));
  }

  Shapes& shapes_;
  Ink tint_;
};

bool could_be_degrees(const OGRGeometry& geometry) {
  OGREnvelope box;
  geometry.getEnvelope(&box);
  return box.MinX >= -361 && box.MaxX <= 361 && box.MinY >= -91 && box.MaxY <= 91;
}

}  // namespace

void read_shapes(OGRLayer& layer, Edges edges, Shapes& shapes) {
  const OGRSpatialReference wgs84 = epsg(4326);
  const OGRSpatialReference* crs = layer.GetSpatialRef();
  if (crs == nullptr || crs->IsLocal()) crs = &wgs84;
  const std::unique_ptr<OGRCoordinateTransformation> to_degrees(
      OGRCreateCoordinateTransformation(crs, &wgs84));
  if (!to_degrees) throw gdal_failure(fmt::format("place the layer \"{}\"", layer.GetName()));
  // Short edges keep their course in another projection, and show where they cross the
  // antimeridian.
  const double longest_edge = crs->IsGeographic() ? 0.5 : 50'000 / crs->GetLinearUnits();

  int count = 0;
  CPLErrorReset();
  for (const auto& feature : layer) {
    const OGRGeometry* original = feature->GetGeometryRef();
    if (original == nullptr) continue;
    if (crs->IsGeographic() && !could_be_degrees(*original)) {
      throw std::runtime_error(fmt::format(
          "the layer \"{}\" is not in degrees and names no projection; give it its CRS with "
          "ogr2ogr -a_srs",
          layer.GetName()));
    }
    const OGRGeometryUniquePtr geometry(original->getLinearGeometry());
    geometry->closeRings();
    if (edges == Edges::straight) geometry->segmentize(longest_edge);
    if (geometry->transform(to_degrees.get()) != OGRERR_NONE) {
      throw gdal_failure(
          fmt::format("place feature {} of the layer \"{}\"", feature->GetFID(), layer.GetName()));
    }
    const int tint = static_cast<int>(Ink::land) + count++ % kLandTints;
    ShapeCollector collector(shapes, static_cast<Ink>(tint));
    geometry->accept(&collector);
  }
  // A file that is cut short ends the loop as a whole one does.
  if (CPLGetLastErrorType() == CE_Failure) {
    throw gdal_failure(fmt::format("read the layer \"{}\"", layer.GetName()));
  }
}

}  // namespace tile_server
