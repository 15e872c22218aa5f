#include "protocols/gml.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace tilegate::protocols {
namespace {

bool is_in_order(const Box& box) { return box.min_x <= box.max_x && box.min_y <= box.max_y; }

bool is_envelope(XmlNode element) {
  return is_named(local_name(element),
                  {"Envelope", "EnvelopeWithTimePeriod", "Box", "BoundingBox", "WGS84BoundingBox"});
}

/// Whether it lies within the box of the points in it.
bool has_straight_edges(XmlNode element) {
  const auto name = local_name(element);
  return is_envelope(element) ||
         is_named(name, {"Point", "LineString", "LinearRing", "Polygon", "Curve", "Surface"}) ||
         is_named(name, {"MultiPoint", "MultiLineString", "MultiPolygon", "MultiCurve",
                         "MultiSurface", "MultiGeometry"}) ||
         is_named(name, {"exterior", "interior", "outerBoundaryIs", "innerBoundaryIs", "segments",
                         "LineStringSegment", "patches", "PolygonPatch"}) ||
         is_named(name, {"pointMember", "pointMembers", "lineStringMember", "polygonMember",
                         "curveMember", "curveMembers", "surfaceMember", "surfaceMembers",
                         "geometryMember", "geometryMembers"});
}

/// Counts one more predicate or element of a geometry. Those past the limit bound nothing.
bool may_read_element(Source& source) {
  std::size_t& left = source.reading().gml_elements_left;
  if (left == 0) return false;
  --left;
  return true;
}

using Pair = std::array<std::string_view, 2>;

/// The first two words of a position, if it has two or three.
std::optional<Pair> pair_of(std::string_view position, std::string_view separators) {
  WordReader words(position, separators);
  const Pair pair = {words.next(), words.next()};
  words.next();
  return !pair[1].empty() && words.next().empty() ? std::optional(pair) : std::nullopt;
}

/// Gathers the first two coordinates of a geometry's points.
class PointGatherer {
 public:
  PointGatherer(Source& source, std::string_view crs) : source_(source), crs_(crs) {}

  /// False if the points don't bound `element`.
  bool gather(XmlNode element, std::size_t dimension) {
    if (!may_read_element(source_)) return false;
    const std::string_view own_crs = attribute_text(source_, element, "srsName");
    if (!own_crs.empty() && own_crs != crs_) return false;
    const std::string_view own_dimension = attribute_text(source_, element, "srsDimension");
    if (!own_dimension.empty()) {
      if (own_dimension != "2" && own_dimension != "3") return false;
      dimension = own_dimension == "2" ? 2 : 3;
    }

    const std::string_view name = local_name(element);
    if (is_named(name, {"pos", "lowerCorner", "upperCorner"})) {
      const std::optional<Pair> words = pair_of(element_text(source_, element), kSpaces);
      return add_point(name, words.value_or(Pair{}));
    }
    if (is_named(name, {"coord"})) {
      return add_point(name, {text_at(source_, element, "X"), text_at(source_, element, "Y")});
    }
    if (is_named(name, {"posList"})) return add_list(element, dimension);
    if (is_named(name, {"coordinates"})) return add_tuples(element);
    if (is_named(name, {"timePosition"})) return true;

    const XmlNodes children = child_elements(element);
    return has_straight_edges(element) && !children.empty() &&
           std::all_of(children.begin(), children.end(),
                       [&](XmlNode child) { return gather(child, dimension); });
  }

  /// An envelope's corners keep their order, which may say that it crosses the antimeridian.
  std::optional<Box> box(bool of_envelope) const {
    if (count_ == 0 || (of_envelope && count_ != 2)) return std::nullopt;
    if (of_envelope) return Box{first_[0].x, first_[0].y, first_[1].x, first_[1].y};
    return around_;
  }

 private:
  struct Point {
    double x;
    double y;
  };

  bool add_point(std::string_view name, const Pair& words) {
    const std::optional<double> x = parse_number(words[0]);
    const std::optional<double> y = parse_number(words[1]);
    if (!x || !y) {
      source_.refuse(name, "must hold points of two or three numbers");
      return false;
    }
    if (count_ < first_.size()) first_[count_] = {*x, *y};
    ++count_;
    around_ = hull(around_, {*x, *y, *x, *y});
    return true;
  }

  // Flattened, like `add_tuples`, because a body may hold half a million numbers.
  [[gnu::flatten]] bool add_list(XmlNode list, std::size_t dimension) {
    WordReader words(element_text(source_, list), kSpaces);
    for (std::string_view x; !(x = words.next()).empty();) {
      const std::string_view y = words.next();
      // A CRS may be three-dimensional without `srsDimension`, and then numbers may be left over.
      if (y.empty() || (dimension == 3 && words.next().empty())) return false;
      if (!add_point("posList", {x, y})) return false;
    }
    return true;
  }

  [[gnu::flatten]] bool add_tuples(XmlNode coordinates) {
    const auto is_usual = [&](const char* name, std::string_view usual) {
      const std::string_view value = attribute_text(source_, coordinates, name);
      return !coordinates.attribute(name) || value == usual;
    };
    if (!is_usual("cs", ",") || !is_usual("ts", "") || !is_usual("decimal", ".")) return false;
    WordReader tuples(element_text(source_, coordinates), kSpaces);
    for (std::string_view tuple; !(tuple = tuples.next()).empty();) {
      // Spaces after commas leave pieces that servers join in different ways.
      const std::optional<Pair> words = pair_of(tuple, ",");
      if (!words || !add_point("coordinates", *words)) return false;
    }
    return true;
  }

  Source& source_;
  std::string_view crs_;
  std::size_t count_ = 0;
  std::array<Point, 2> first_ = {};
  Box around_ = kEmptyBox;
};

/// Of an operator that only features touching its geometry can pass.
std::optional<WrittenBox> spatial_bound(Source& source, XmlNode predicate) {
  XmlNodes operands = child_elements(predicate);
  const auto property = std::find_if(operands.begin(), operands.end(), [](XmlNode operand) {
    return is_named(local_name(operand), {"PropertyName", "ValueReference"});
  });
  if (property != operands.end()) operands.erase(property);
  if (operands.size() == 1 && is_element(operands.front(), "Literal")) {
    operands = child_elements(operands.front());
  }
  if (operands.size() != 1) return std::nullopt;
  return geometry_box(source, operands.front());
}

std::optional<WrittenBox> predicate_bound(Source& source, XmlNode predicate);

/// Any one operand bounds it. Their intersection would not: a long road can touch two far boxes.
std::optional<WrittenBox> conjunction_bound(Source& source, XmlNode predicate) {
  const auto area = [](const Box& box) {
    return is_in_order(box) ? (box.max_x - box.min_x) * (box.max_y - box.min_y) : HUGE_VAL;
  };
  std::optional<WrittenBox> least;
  for (const XmlNode operand : child_elements(predicate)) {
    const std::optional<WrittenBox> bound = predicate_bound(source, operand);
    if (bound && (!least || (bound->crs == least->crs && area(bound->box) < area(least->box)))) {
      least = bound;
    }
  }
  return least;
}

std::optional<WrittenBox> disjunction_bound(Source& source, XmlNode predicate) {
  std::optional<WrittenBox> all;
  for (const XmlNode operand : child_elements(predicate)) {
    const std::optional<WrittenBox> bound = predicate_bound(source, operand);
    if (!bound || !is_in_order(bound->box) || (all && all->crs != bound->crs)) return std::nullopt;
    all = WrittenBox{all ? hull(all->box, bound->box) : bound->box, bound->crs};
  }
  return all;
}

std::optional<WrittenBox> predicate_bound(Source& source, XmlNode predicate) {
  if (!may_read_element(source)) return std::nullopt;
  const std::string_view name = local_name(predicate);
  if (name == "And") return conjunction_bound(source, predicate);
  if (name == "Or") return disjunction_bound(source, predicate);
  if (detail::is_one_of(name, {"BBOX", "Intersects", "Within", "Contains", "Overlaps", "Crosses",
                               "Touches", "Equals"})) {
    return spatial_bound(source, predicate);
  }
  return std::nullopt;
}

/// 0 if `predicate` is anything else than a list of identifiers.
std::size_t identifiers_in(Source& source, XmlNode predicate) {
  const std::string_view name = local_name(predicate);
  if (name == "FeatureId") return count_words(attribute_text(source, predicate, "fid"), ",");
  if (name == "ResourceId") return count_words(attribute_text(source, predicate, "rid"), ",");
  if (name == "GmlObjectId") return count_words(attribute_text(source, predicate, "id"), ",");
  return 0;
}

}  // namespace

std::optional<WrittenBox> geometry_box(Source& source, XmlNode geometry) {
  std::string_view crs = attribute_text(source, geometry, "srsName");
  if (crs.empty()) crs = attribute_text(source, geometry, "crs");
  PointGatherer points(source, crs);
  if (!points.gather(geometry, 2)) return std::nullopt;
  const std::optional<Box> box = points.box(is_envelope(geometry));
  if (!box) return std::nullopt;
  return WrittenBox{*box, crs};
}

FilterBound filter_bound(Source& source, XmlNode filter) {
  if (local_name(filter) != "Filter") return {};
  const XmlNodes predicates = child_elements(filter);
  std::size_t count = 0;
  for (const XmlNode predicate : predicates) {
    const std::size_t identifiers = identifiers_in(source, predicate);
    if (identifiers == 0) {
      return {predicates.size() == 1 ? predicate_bound(source, predicate) : std::nullopt, {}};
    }
    count += identifiers;
  }
  if (count == 0) return {};
  return {std::nullopt, static_cast<std::int64_t>(count)};
}

}  // namespace tilegate::protocols
