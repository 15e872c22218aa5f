#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "protocols/cql.hpp"
#include "protocols/gml.hpp"
#include "protocols/services.hpp"

namespace tilegate::protocols {
namespace {

constexpr std::string_view kFeatureById = "urn:ogc:def:query:OGC-WFS::GetFeatureById";

/// What the queries of one request share.
struct Presentation {
  /// `names_one_type` says that the request has WFS 1's `TYPENAME`, which is all that QGIS Server
  /// needs to serve it as WFS 1.
  Presentation(const Source& source, int named_version, bool names_one_type)
      : version(std::max(named_version, 0)),
        may_be_1_x(named_version == 10 || named_version == 11 ||
                   named_version == kConflictingVersions ||
                   source.server_is(ServerSoftware::qgis) ||
                   (source.server_is(ServerSoftware::any) && version != 20 && names_one_type)) {}

  int version;      ///< 0 if it is not known, which leaves the server to choose.
  bool may_be_1_x;  ///< The server may then pass over `COUNT` and `RESOURCEID`.
  std::optional<std::int64_t> count;
  bool hits_only = false;

  MapRequest query() const {
    MapRequest request(RequestKind::features);
    request.count = count;
    request.hits_only = hits_only;
    return request;
  }
};

/// Of two limits servers take one or the other, so the larger stands. WFS 1 has no `count`.
std::optional<std::int64_t> read_limit(Source& source, const Presentation& shared,
                                       std::pair<std::string_view, std::string_view> count,
                                       std::pair<std::string_view, std::string_view> max_features) {
  const std::optional<std::int64_t> newer = source.limit(count.first, count.second);
  const std::optional<std::int64_t> older = source.limit(max_features.first, max_features.second);
  if (count.second.empty()) return older;
  if (max_features.second.empty()) return shared.may_be_1_x ? std::nullopt : newer;
  if (!newer || !older) return std::nullopt;
  return std::max(*newer, *older);
}

/// Servers agree on the axis order only for a short code in WFS 1.0, and for a URN or URI later.
Region place_in_crs(Source& source, const Box& box, std::string_view crs, int version) {
  // It is no code, so it bounds nothing. A hundred queries may share it, and none need scan it.
  if (crs.size() > detail::kMaxCrsCodeSize) return {};
  const bool is_urn = starts_with_ignoring_case(crs, "urn:") || crs.find("/def/") != crs.npos;
  const bool is_gml_url = crs.find('#') != crs.npos;
  const std::string code = detail::crs_code(crs);
  if (!code.empty()) crs = code;  // Each reading below would otherwise work it out again.
  const bool east_first = is_gml_url || (version == 10 && !is_urn);
  Region region =
      source.place_either_way(box, crs, east_first ? AxisOrder::east_north : AxisOrder::authority);
  const bool is_certain = version == 10 ? !is_urn : version != 0 && is_urn;
  if (!is_certain) {
    add_readings(region, source.place_either_way(
                             box, crs, east_first ? AxisOrder::authority : AxisOrder::east_north));
  }
  return region;
}

/// A box that names no CRS is in the layer's or, for some servers, in that of the output.
Region place_query(Source& source, const std::optional<WrittenBox>& written,
                   std::string_view output_crs, int version) {
  Region region;
  if (written) region = place_in_crs(source, written->box, written->crs, version);
  if (written && !written->crs.empty()) return region;
  if (written && !output_crs.empty()) {
    const Region as_output = place_in_crs(source, written->box, output_crs, version);
    add_readings(region, as_output);
    if (!region.bounds) region.bounds = as_output.bounds;
  }
  region.crs = detail::crs_code(output_crs);
  return region;
}

void apply_bound(Source& source, FilterBound bound, std::string_view output_crs, int version,
                 MapRequest& query) {
  // A filter on one side of a join says nothing of the other.
  if (query.join) bound = {};
  query.region = place_query(source, bound.box, output_crs, version);
  if (bound.count) query.count = std::min(*bound.count, query.count.value_or(*bound.count));
}

MapRequest stored_query(const Presentation& shared, std::string_view id,
                        std::string_view features) {
  MapRequest query = shared.query();
  if (equals_ignoring_case(id, kFeatureById)) {
    query.count = std::max<std::int64_t>(1, static_cast<std::int64_t>(count_words(features, ",")));
  } else {
    query.every_layer = true;
  }
  return query;
}

/// The whole lists the layers of all its queries.
MapRequest join_queries(Source& source, std::string_view name, std::vector<MapRequest> queries) {
  MapRequest whole = combine(std::move(queries));
  for (std::size_t i = 1; i < whole.parts.size(); ++i) {
    for (const std::string_view layer : whole.parts[i].layers) {
      if (!add_layer(source.reading(), name, layer, 1, whole)) return whole;
    }
  }
  return whole;
}

/// If so, `join_queries` refuses them, and no more need be read.
bool have_too_many_layers(const std::vector<MapRequest>& queries) {
  std::size_t count = 0;
  for (const MapRequest& query : queries) count += query.layers.size();
  return count > kMaxLayers;
}

bool check_query_count(Source& source, std::string_view name, std::size_t count) {
  if (count <= kMaxQueries) return true;
  source.refuse(name, fmt::format("makes more than {} queries", kMaxQueries));
  return false;
}

/// Four or six numbers, then perhaps a CRS.
std::optional<WrittenBox> read_bbox_parameter(Source& source) {
  Words words = split(source.text("BBOX"), ",");
  std::string_view crs;
  if (words.size() == 5 || words.size() == 7) {
    crs = words.back();
    words.pop_back();
  }
  if (words.size() == 6) words = {words[0], words[1], words[3], words[4]};
  const std::optional<Box> box = source.box("BBOX", words);
  if (!box) return std::nullopt;
  return WrittenBox{*box, crs};
}

/// The bound of each of `queries`, from `<Filter/>` or `(<Filter/>)(<Filter/>)`.
std::vector<FilterBound> read_filter_parameter(Source& source, std::size_t queries,
                                               pugi::xml_document& document) {
  std::vector<FilterBound> bounds(queries);
  const std::string_view text = detail::trim(source.parameters().value("FILTER"));
  // `FILTER_LANGUAGE` may make it something else than XML.
  const std::size_t start = text.find_first_not_of("() \t\r\n");
  if (start == text.npos || text[start] != '<') return bounds;
  if (!parse_xml(source, "FILTER", text, document)) return bounds;
  const XmlNodes filters = child_elements(document);
  if (filters.size() == queries) {
    for (std::size_t i = 0; i < queries; ++i) bounds[i] = filter_bound(source, filters[i]);
  } else if (filters.size() == 1 && start == 0) {
    bounds.assign(queries, filter_bound(source, filters.front()));
  }
  return bounds;
}

/// The ways to select features exclude one another, and servers differ on which of two wins.
std::vector<FilterBound> read_selection(Source& source, const Presentation& shared,
                                        std::size_t queries, pugi::xml_document& document) {
  const std::string_view identifiers = source.text({"FEATUREID", "RESOURCEID"});
  std::vector<FilterBound> bounds = read_filter_parameter(source, queries, document);
  int ways = source.has("FILTER") ? 1 : 0;
  if (source.has("BBOX")) {
    bounds.assign(queries, {read_bbox_parameter(source), std::nullopt});
    ++ways;
  }
  if (!identifiers.empty()) {
    const auto count = static_cast<std::int64_t>(count_words(identifiers, ",()"));
    const bool is_understood = count > 0 && (!shared.may_be_1_x || source.has("FEATUREID"));
    if (is_understood) bounds.assign(queries, {std::nullopt, count});
    ++ways;
  }
  // Other servers pass over it, and return the whole layer.
  if (source.server_is(ServerSoftware::geoserver) && ways == 0) {
    bounds.assign(queries, {cql_bound(source.parameters().value("CQL_FILTER")), {}});
  }
  if (ways > 1) bounds.assign(queries, {});
  return bounds;
}

/// `a,b` is a query of each. `(a,b)(c)` is a join and a query.
Words type_groups(std::string_view types) {
  return split(types, detail::starts_with(types, "(") ? "()" : ",");
}

/// An attribute that can lower the price counts only as the standard spells it.
std::string_view limiting_attribute(Source& source, XmlNode root, const char* name) {
  const std::string_view value = attribute_text(source, root, name);
  if (!value.empty() && !root.attribute(name)) source.refuse(name, "must be spelled exactly so");
  return value;
}

MapRequest read_xml_query(Source& source, const Presentation& shared, XmlNode element) {
  if (is_element(element, "StoredQuery")) {
    const std::string_view id = attribute_text(source, element, "id");
    const bool is_by_id = equals_ignoring_case(id, kFeatureById);
    return stored_query(shared, id, is_by_id ? text_at(source, element, "Parameter") : "");
  }
  MapRequest query = shared.query();
  const std::string_view newer = attribute_text(source, element, "typeNames");
  const std::string_view older = attribute_text(source, element, "typeName");
  if (!newer.empty() && !older.empty() && newer != older) {
    source.refuse("typeName", "contradicts typeNames");
  }
  source.add_layers("typeNames", split(newer.empty() ? older : newer, kCommasAndSpaces), query);
  query.every_layer = query.layers.empty();
  query.join = query.layers.size() > 1;
  const XmlNodes filters = elements_at(source, element, "Filter");
  apply_bound(source, filters.size() == 1 ? filter_bound(source, filters.front()) : FilterBound{},
              attribute_text(source, element, "srsName"), shared.version, query);
  return query;
}

}  // namespace

MapRequest read_get_feature(Source& source) {
  Presentation shared(source, source.version(), source.has("TYPENAME"));
  shared.count = read_limit(source, shared, {"COUNT", source.text("COUNT")},
                            {"MAXFEATURES", source.text("MAXFEATURES")});
  shared.hits_only = equals_ignoring_case(source.text("RESULTTYPE"), "hits");

  Words groups = type_groups(source.text({"TYPENAMES", "TYPENAME"}));
  std::vector<MapRequest> queries;
  if (source.has("STOREDQUERY_ID")) {
    queries.push_back(stored_query(shared, source.text("STOREDQUERY_ID"), source.text("ID")));
    if (groups.empty()) return queries.front();
  }
  if (!check_query_count(source, "TYPENAMES", groups.size())) return shared.query();
  if (groups.empty()) groups.emplace_back();

  pugi::xml_document document;
  const std::vector<FilterBound> bounds = read_selection(source, shared, groups.size(), document);
  const Words output_crs = split(source.text("SRSNAME"), "()");
  // The usual queries share one `BBOX`, and placing it is most of the work for each.
  const bool share_a_place = source.has("BBOX") && output_crs.size() <= 1;
  std::optional<Region> place;
  for (std::size_t i = 0; i < groups.size() && !have_too_many_layers(queries); ++i) {
    MapRequest& query = queries.emplace_back(shared.query());
    source.add_layers("TYPENAMES", split(groups[i], ","), query);
    query.join = query.layers.size() > 1;
    query.every_layer = query.layers.empty() && !bounds[i].count;
    if (place && !query.join) {
      query.region = *place;
      continue;
    }
    apply_bound(source, bounds[i],
                output_crs.empty() ? "" : output_crs[std::min(i, output_crs.size() - 1)],
                shared.version, query);
    if (share_a_place && !query.join && groups.size() > 1) place = query.region;
  }
  return join_queries(source, "TYPENAMES", std::move(queries));
}

MapRequest read_get_feature_xml(Source& source, XmlNode root) {
  Presentation shared(source, parse_version(attribute_text(source, root, "version")), true);
  shared.count = read_limit(source, shared, {"count", limiting_attribute(source, root, "count")},
                            {"maxFeatures", limiting_attribute(source, root, "maxFeatures")});
  shared.hits_only = limiting_attribute(source, root, "resultType") == "hits";

  std::vector<MapRequest> queries;
  for (const XmlNode element : child_elements(root)) {
    if (!is_named(local_name(element), {"Query", "StoredQuery"})) continue;
    if (!check_query_count(source, "Query", queries.size() + 1)) break;
    queries.push_back(read_xml_query(source, shared, element));
    if (have_too_many_layers(queries)) break;
  }
  if (queries.empty()) queries.emplace_back(shared.query()).every_layer = true;
  return join_queries(source, "typeNames", std::move(queries));
}

}  // namespace tilegate::protocols
