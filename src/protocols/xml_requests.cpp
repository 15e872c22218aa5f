// The XML encodings of WMS, WMTS and WCS, as the parameters that say the same.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <string>

#include "protocols/gml.hpp"
#include "protocols/services.hpp"

namespace tilegate::protocols {
namespace {

class Translation {
 public:
  explicit Translation(Source& source) : source_(source), parameters_(source.reading()) {}

  const Parameters& parameters() const { return parameters_; }

  void get_map(XmlNode root) {
    copy("WIDTH", root, "Output/Size/Width");
    copy("HEIGHT", root, "Output/Size/Height");
    // With no version, both axis orders are priced: servers differ on this encoding's.
    if (const std::optional<WrittenBox> written = box_at(root, "BoundingBox")) {
      add("BBOX", corners(written->box));
      add("SRS", written->crs);
    }
    copy("CRS", root, "CRS");
  }

  void get_tile(XmlNode root) {
    for (const char* name : {"Layer", "TileMatrixSet", "TileMatrix", "TileRow", "TileCol"}) {
      copy(name, root, name);
    }
  }

  void get_feature_info(XmlNode root) {
    for (const XmlNode map : clauses_at(root, "GetMap")) get_map(map);
    for (const XmlNode tile : clauses_at(root, "GetTile")) get_tile(tile);
    Words layers;
    for (const XmlNode layer : elements_at(source_, root, "QueryLayer")) {
      layers.push_back(element_text(source_, layer));
    }
    add("QUERY_LAYERS", fmt::format("{}", fmt::join(layers, ",")));
    copy("FEATURE_COUNT", root, "Output/FeatureCount");
  }

  void get_coverage(XmlNode root) {
    add("VERSION", attribute_text(source_, root, "version"));
    coverage_1_0(root);
    coverage_1_1(root);
    coverage_2(root);
  }

 private:
  void coverage_1_0(XmlNode root) {
    copy("COVERAGE", root, "sourceCoverage");
    copy("RESPONSE_CRS", root, "output/crs");
    for (const XmlNode subset : clauses_at(root, "domainSubset/spatialSubset")) {
      for (const char* name : {"Envelope", "EnvelopeWithTimePeriod"}) {
        if (const std::optional<WrittenBox> written = box_at(subset, name)) {
          add("BBOX", corners(written->box));
          add("CRS", written->crs);
        }
      }
      for (const char* name : {"Grid", "RectifiedGrid"}) {
        for (const XmlNode grid : clauses_at(subset, name)) grid_1_0(grid);
      }
    }
  }

  void grid_1_0(XmlNode grid) {
    const Words low = split(text_at(source_, grid, "limits/GridEnvelope/low"), kSpaces);
    const Words high = split(text_at(source_, grid, "limits/GridEnvelope/high"), kSpaces);
    const XmlNodes offsets = elements_at(source_, grid, "offsetVector");
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (axis < low.size() && axis < high.size()) {
        const auto index = [this](std::string_view value) {
          return static_cast<double>(source_.integer("GridEnvelope", value).value_or(0));
        };
        add(axis == 0 ? "WIDTH" : "HEIGHT",
            fmt::format("{:.0f}", std::abs(index(high[axis]) - index(low[axis])) + 1));
      }
      if (axis < offsets.size()) {
        const auto step = parse_numbers(element_text(source_, offsets[axis]), kSpaces);
        add(axis == 0 ? "RESX" : "RESY",
            fmt::format("{}", step && step->size() >= 2 ? std::hypot((*step)[0], (*step)[1]) : 0));
      }
    }
  }

  void coverage_1_1(XmlNode root) {
    copy("IDENTIFIER", root, "Identifier");
    if (const std::optional<WrittenBox> written = box_at(root, "DomainSubset/BoundingBox")) {
      add("BOUNDINGBOX", fmt::format("{},{}", corners(written->box), written->crs));
    }
    copy("GridBaseCRS", root, "Output/GridCRS/GridBaseCRS");
    const Words offsets = split(text_at(source_, root, "Output/GridCRS/GridOffsets"), kSpaces);
    add("GridOffsets", fmt::format("{}", fmt::join(offsets, ",")));
  }

  void coverage_2(XmlNode root) {
    copy("COVERAGEID", root, "CoverageId");
    for (const XmlNode trim : clauses_at(root, "DimensionTrim")) {
      const auto bound = [&](std::string_view name) {
        const std::string_view value = text_at(source_, trim, name);
        return value.empty() ? "*" : value;
      };
      add("SUBSET", fmt::format("{}({},{})", dimension(trim), bound("TrimLow"), bound("TrimHigh")));
    }
    for (const XmlNode slice : clauses_at(root, "DimensionSlice")) {
      add("SUBSET", fmt::format("{}({})", dimension(slice), text_at(source_, slice, "SlicePoint")));
    }
    for (const char* name : {"Size", "Resolution"}) {
      for (const XmlNode element : clauses_at(root, name)) {
        add(name, fmt::format("{}({})", attribute_text(source_, element, "dimension"),
                              element_text(source_, element)));
      }
    }
    copy("OUTPUTCRS", root, "outputCrs");
    for (const XmlNode extension : clauses_at(root, "Extension")) {
      copy("SUBSETTINGCRS", extension, "subsettingCrs");
      copy("OUTPUTCRS", extension, "outputCrs");
      scaling(extension);
      for (const XmlNode wrapper : clauses_at(extension, "Scaling")) scaling(wrapper);
    }
  }

  void scaling(XmlNode parent) {
    copy("SCALEFACTOR", parent, "ScaleByFactor/scaleFactor");
    const auto axes = [&](const char* name, const char* path, const char* first, const char* last) {
      for (const XmlNode axis : clauses_at(parent, path)) {
        add(name, fmt::format("{}({}:{})", text_at(source_, axis, "axis"),
                              text_at(source_, axis, first), text_at(source_, axis, last)));
      }
    };
    axes("SCALEAXES", "ScaleAxesByFactor/ScaleAxis", "scaleFactor", "scaleFactor");
    axes("SCALESIZE", "ScaleToSize/TargetAxisSize", "targetSize", "targetSize");
    axes("SCALEEXTENT", "ScaleToExtent/TargetAxisExtent", "low", "high");
  }

  /// Elements that each take some reading. Returns none once the request has too many in all.
  XmlNodes clauses_at(XmlNode parent, std::string_view path) {
    XmlNodes elements = elements_at(source_, parent, path);
    clauses_ += elements.size();
    if (clauses_ <= Parameters::kMaxCount) return elements;
    refuse_as_too_many();
    return {};
  }

  void refuse_as_too_many() {
    source_.refuse("body", fmt::format("holds more than {} values", Parameters::kMaxCount));
  }

  /// The axis of a trim or slice, with its CRS if it names one.
  std::string dimension(XmlNode subset) {
    const XmlNodes elements = elements_at(source_, subset, "Dimension");
    return fmt::format("{},{}", text_at(source_, subset, "Dimension"),
                       elements.empty() ? "" : attribute_text(source_, elements.front(), "crs"));
  }

  std::optional<WrittenBox> box_at(XmlNode parent, std::string_view path) {
    const XmlNodes elements = elements_at(source_, parent, path);
    if (elements.empty()) return std::nullopt;
    if (elements.size() > 1) source_.refuse(local_name(elements.front()), "is given twice");
    return geometry_box(source_, elements.front());
  }

  static std::string corners(const Box& box) {
    return fmt::format("{},{},{},{}", box.min_x, box.min_y, box.max_x, box.max_y);
  }

  void copy(std::string_view name, XmlNode parent, std::string_view path) {
    add(name, text_at(source_, parent, path));
  }

  void add(std::string_view name, std::string_view value) {
    if (value.empty()) return;
    if (++added_ > Parameters::kMaxCount) return refuse_as_too_many();
    parameters_.add(name, source_.reading().text.keep(value));
  }

  Source& source_;
  Parameters parameters_;
  std::size_t added_ = 0;
  std::size_t clauses_ = 0;
};

}  // namespace

Parameters as_parameters(Source& source, XmlNode root) {
  Translation translation(source);
  if (is_element(root, "GetMap")) translation.get_map(root);
  if (is_element(root, "GetTile")) translation.get_tile(root);
  if (is_element(root, "GetFeatureInfo")) translation.get_feature_info(root);
  if (is_element(root, "GetCoverage")) translation.get_coverage(root);
  return translation.parameters();
}

}  // namespace tilegate::protocols
