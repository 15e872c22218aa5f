// OGC API Tiles, Maps, Features and Coverages.

#include <algorithm>
#include <utility>

#include "protocols/readers.hpp"
#include "protocols/tiles.hpp"
#include "protocols/window.hpp"
#include "tilegate/cost/detail/weight_table.hpp"

namespace tilegate::protocols {
namespace {

/// `map` of `map.png`.
std::string_view without_format(std::string_view segment) {
  return segment.substr(0, segment.find('.'));
}

bool is_resource(std::string_view segment, std::initializer_list<std::string_view> names) {
  return is_named(without_format(segment), names);
}

/// Keys are case-sensitive, though not for every server. So one in another case can be neither
/// trusted nor passed over.
std::string_view exact_text(Source& source, std::string_view name) {
  const std::string_view value = source.text(name);
  if (!value.empty() && !source.has_exactly(name))
    source.refuse(name, "must be spelled exactly so");
  return value;
}

std::string_view crs_or_default(Source& source, std::string_view name) {
  const std::string_view crs = exact_text(source, name);
  return crs.empty() ? detail::kLonLat : crs;
}

/// None for a `BBOX`, which servers pass over.
std::optional<Box> read_api_bbox(Source& source) {
  Words words = split(source.text("bbox"), ",");
  if (words.empty() || !source.has_exactly("bbox")) return std::nullopt;
  if (words.size() == 6) words = {words[0], words[1], words[3], words[4]};
  return source.box("bbox", words);
}

template <typename Read>
void for_each_named(Source& source, std::string_view name, Read read) {
  for (const Parameter& parameter : source.parameters()) {
    if (!parameter.is(name) || !source.parameters().check(parameter)) continue;
    if (parameter.name != name) source.refuse(name, "must be spelled exactly so");
    read(parameter.value);
  }
}

/// The box of a map or coverage, from `bbox` or `subset`.
void read_api_subset(Source& source, Window& window) {
  for_each_named(source, "subset",
                 [&window](std::string_view list) { window.read_subsets("subset", list); });
  const std::optional<Box> box = read_api_bbox(source);
  if (box && window.box()) source.refuse("subset", "contradicts bbox");
  if (box) {
    const std::string_view crs = crs_or_default(source, "bbox-crs");
    const bool north_first = source.facts(crs).value_or(CrsFacts{}).north_first;
    window.set_crs("bbox-crs", crs);
    window.set_box(north_first ? detail::transposed(*box) : *box);
  } else if (window.box()) {
    window.set_crs("subset-crs", crs_or_default(source, "subset-crs"));
  }
}

/// By the standard a box has one meaning, even where west is above east.
Region read_api_region(Source& source) {
  if (const std::optional<Box> box = read_api_bbox(source)) {
    return source.place(*box, crs_or_default(source, "bbox-crs"), AxisOrder::authority);
  }
  return {};
}

/// `resulttype=hits` is pygeoapi's. Other servers pass over it, and return the page of any `limit`.
MapRequest with_hits(Source& source, MapRequest page) {
  if (!equals_ignoring_case(source.text("resulttype"), "hits")) return page;
  MapRequest hits = page;
  hits.hits_only = true;
  return source.has("limit") ? combine({std::move(hits), std::move(page)}) : hits;
}

/// `scale-denominator` gives the size of a box, or the box of a size.
void apply_scale_denominator(Source& source, MapRequest& request) {
  const std::optional<double> denominator =
      source.positive("scale-denominator", exact_text(source, "scale-denominator"));
  if (!denominator) return;
  const double resolution = *denominator * source.positive("mm-per-pixel").value_or(0.28) / 1000;
  std::vector<Footprint>& footprints = request.region.footprints;
  if (!source.has("bbox") && footprints.empty()) {
    const auto metres = [resolution](std::int64_t pixels) {
      return resolution * static_cast<double>(pixels);
    };
    if (request.width > 0 && request.height > 0) {
      footprints.push_back({metres(request.width), metres(request.height)});
    }
    return;
  }
  for (const Footprint& ground : footprints) {
    request.width = std::max(request.width, detail::whole_units(ground.width / resolution));
    request.height = std::max(request.height, detail::whole_units(ground.height / resolution));
  }
}

MapRequest read_api_map(Source& source) {
  MapRequest request(RequestKind::map);
  Window window(source);
  read_api_subset(source, window);
  window.describe("", request);
  if (read_api_bbox(source)) request.region = read_api_region(source);
  request.width = source.size("width", exact_text(source, "width"));
  request.height = source.size("height", exact_text(source, "height"));
  apply_scale_denominator(source, request);
  return request;
}

MapRequest read_api_coverage(Source& source) {
  MapRequest request(RequestKind::coverage);
  Window window(source);
  read_api_subset(source, window);
  window.set_size(source.size("width", exact_text(source, "width")),
                  source.size("height", exact_text(source, "height")));
  // Drafts of the standard have both spellings, and GDAL sends the older.
  for (const std::string_view name : {"scale-size", "scaleSize"}) {
    for_each_named(source, name, [&](std::string_view list) { window.read_sizes(name, list); });
  }
  for (const std::string_view name : {"scale-axes", "scaleAxes"}) {
    for_each_named(source, name,
                   [&](std::string_view list) { window.read_scales(name, list, true); });
  }
  for (const std::string_view name : {"scale-factor", "scaleFactor"}) {
    if (const std::optional<double> factor = source.positive(name, exact_text(source, name))) {
      window.set_scale(1 / *factor);
    }
  }
  for_each_named(source, "resolution",
                 [&](std::string_view list) { window.read_resolutions("resolution", list); });
  window.describe(source.text("crs"), request);
  return request;
}

/// `rest` follows `tiles`.
std::optional<MapRequest> read_api_tiles(Source& source, Path rest) {
  if (rest.size() <= 1 || (rest.size() == 2 && is_resource(rest[1], {"metadata"}))) {
    return MapRequest(RequestKind::metadata);
  }
  if (rest.size() != 4) return std::nullopt;
  MapRequest request(read_tile(source, rest[0], {"tileMatrix", rest[1]}, {"tileRow", rest[2]},
                               {"tileCol", without_format(rest[3])}));
  const std::int64_t width = source.size("width");
  const std::int64_t height = source.size("height");
  if (width > 0 || height > 0) {
    request.tile.scale = std::max(
        request.tile.scale, tile_scale(width > 0 ? width : height, height > 0 ? height : width));
  }
  return request;
}

/// A resource that a collection and the whole dataset may both have.
std::optional<MapRequest> read_api_data(Source& source, Path rest) {
  if (rest.size() > 2 && is_named(rest[0], {"styles"})) rest.remove_prefix(2);
  if (rest.empty()) return std::nullopt;
  if (rest.size() > 1 && is_named(rest[0], {"map", "coverage"}) &&
      is_resource(rest[1], {"tiles"})) {
    rest.remove_prefix(1);
  }
  if (is_resource(rest[0], {"tiles"})) return read_api_tiles(source, rest.subspan(1));
  if (rest.size() == 1 && is_resource(rest[0], {"map"})) return read_api_map(source);
  if (is_resource(rest[0], {"coverage"})) {
    if (rest.size() == 1 || is_resource(rest[1], {"rangeset"})) return read_api_coverage(source);
    if (is_resource(rest[1], {"domainset", "rangetype", "metadata"})) return RequestKind::metadata;
  }
  if (rest.size() <= 2 && is_resource(rest[0], {"styles", "queryables", "sortables", "schema",
                                                "metadata", "tileMatrixSets", "conformance"})) {
    return RequestKind::metadata;
  }
  return std::nullopt;
}

/// `rest` follows `collections`.
std::optional<MapRequest> read_collection(Source& source, Path rest, bool has_body) {
  if (rest.size() <= 1) return RequestKind::metadata;
  const bool has_instance = is_resource(rest[1], {"instances"});
  if (has_instance && rest.size() <= 3) return RequestKind::metadata;
  std::optional<MapRequest> request = read_edr_query(source, rest[has_instance ? 3 : 1]);
  if (request) {
    source.add_layers("collections", split(rest[0], ","), *request);
    if (has_body) request->region = {};  // It may hold other coordinates.
    return request;
  }
  if (!is_resource(rest[1], {"items"})) {
    request = read_api_data(source, rest.subspan(1));
  } else if (rest.size() == 2) {
    request = read_items(source);
  } else if (rest.size() == 3) {
    request.emplace(RequestKind::features).count = 1;
  }
  if (!request || request->kind == RequestKind::metadata) return request;
  source.add_layers("collections", split(rest[0], ","), *request);
  // These may be the members of the collection, or further ones.
  source.add_layers("collections", *request);
  if (rest.size() == 2 && request->kind == RequestKind::features) {
    return with_hits(source, *std::move(request));
  }
  return request;
}

std::optional<MapRequest> read_dataset(Source& source, Path path) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    std::optional<MapRequest> request = read_api_data(source, path.subspan(i));
    // A prefix may look like the start of a description: `/tiles/map`.
    const bool is_prefix = i + 1 < path.size() && is_resource(path.back(), {"map", "coverage"});
    if (!request || (request->kind == RequestKind::metadata && is_prefix)) continue;
    if (request->kind == RequestKind::metadata) return request;
    source.add_layers("collections", split(exact_text(source, "collections"), ","), *request);
    request->every_layer = request->layers.empty();
    return request;
  }
  return std::nullopt;
}

bool is_front_page(Path path, std::string_view url_path) {
  if (path.size() <= split(url_path.substr(0, url_path.find("**")), "/").size()) return true;
  return is_resource(path.back(), {"ogcapi", "v1", "index", "api", "openapi", "swagger"});
}

MapRequest read_resource(Source& source, Path path, std::string_view url_path, bool has_body) {
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (!is_resource(path[i], {"collections"})) continue;
    if (std::optional<MapRequest> request =
            read_collection(source, path.subspan(i + 1), has_body)) {
      return *std::move(request);
    }
  }
  if (std::optional<MapRequest> request = read_dataset(source, path)) return *std::move(request);
  return is_front_page(path, url_path) ? RequestKind::metadata : unknown_operation();
}

}  // namespace

MapRequest read_items(Source& source) {
  MapRequest request(RequestKind::features);
  request.count = source.limit("limit", source.text("limit"));
  const bool is_unlimited = source.has("limit") && !request.count;
  request.paged = !is_unlimited && !(source.has("limit") && source.has_exactly("limit"));
  request.region = read_api_region(source);
  // A server without OGC API Features part 2, such as MapServer 8.0, passes over `bbox-crs`.
  const std::optional<Box> box = read_api_bbox(source);
  if (box && source.has("bbox-crs") && detail::could_be_degrees(*box)) {
    add_readings(request.region, source.place(*box, detail::kLonLat, AxisOrder::east_north));
  }
  return request;
}

MapRequest read_ogcapi(Source& source, std::string_view method, Path path,
                       std::string_view url_path, std::string_view body) {
  const bool is_post = is_named(method, {"POST"});
  const auto has_resource = [path](std::string_view name) {
    return std::any_of(path.begin(), path.end(),
                       [name](auto each) { return is_resource(each, {name}); });
  };
  const bool is_search =
      !path.empty() && is_resource(path.back(), {"search"}) && !has_resource("collections");
  MapRequest request = is_search ? read_stac_search(source, is_post ? body : "")
                                 : read_resource(source, path, url_path, is_post);
  if (is_named(method, {"GET", "HEAD"})) return request;
  if (is_named(method, {"OPTIONS"})) return RequestKind::metadata;
  if (!is_post) return RequestKind::write;

  // A POST to `items` adds a feature or, with a query, searches. Elsewhere it is served as a GET.
  if (request.kind != RequestKind::features || !has_resource("items")) return request;
  if (!source.has("limit")) return RequestKind::write;
  return combine({RequestKind::write, std::move(request)});
}

}  // namespace tilegate::protocols
