// Which operation of which OGC web service a request names.

#include <algorithm>
#include <array>
#include <utility>

#include "protocols/readers.hpp"
#include "protocols/services.hpp"

namespace tilegate::protocols {
namespace {

struct Operation {
  std::string_view name;
  OgcService service;
  RequestKind kind;
  /// Null if its kind says all, and for GetMap, whose reader also takes a posted style.
  MapRequest (*read)(Source&) = nullptr;
};

constexpr std::array<Operation, 36> kOperations = {{
    {"GetMap", OgcService::wms, RequestKind::map},
    {"map", OgcService::wms, RequestKind::map},
    {"GetFeatureInfo", OgcService::wms, RequestKind::feature_info, read_get_feature_info},
    {"feature_info", OgcService::wms, RequestKind::feature_info, read_get_feature_info},
    {"GetTile", OgcService::wmts, RequestKind::tile, read_get_tile},
    {"GetFeature", OgcService::wfs, RequestKind::features, read_get_feature},
    {"GetFeatureWithLock", OgcService::wfs, RequestKind::features, read_get_feature},
    {"GetPropertyValue", OgcService::wfs, RequestKind::features, read_get_feature},
    {"GetCoverage", OgcService::wcs, RequestKind::coverage, read_get_coverage},
    {"GetPrint", OgcService::wms, RequestKind::map, read_get_print},
    {"reflect", OgcService::wms, RequestKind::map, read_reflected_map},
    {"kml", OgcService::wms, RequestKind::map, read_reflected_map},
    {"kml_reflect", OgcService::wms, RequestKind::map, read_reflected_map},
    {"animate", OgcService::wms, RequestKind::map, read_reflected_map},
    {"GetCapabilities", OgcService::unknown, RequestKind::metadata},
    {"capabilities", OgcService::wms, RequestKind::metadata},
    {"DescribeLayer", OgcService::wms, RequestKind::metadata},
    {"GetSchemaExtension", OgcService::wms, RequestKind::metadata},
    {"GetProjectSettings", OgcService::wms, RequestKind::metadata},
    {"GetContext", OgcService::wms, RequestKind::metadata},
    {"GetMetadata", OgcService::unknown, RequestKind::metadata},
    {"DescribeFeatureType", OgcService::wfs, RequestKind::metadata},
    {"ListStoredQueries", OgcService::wfs, RequestKind::metadata},
    {"DescribeStoredQueries", OgcService::wfs, RequestKind::metadata},
    {"DescribeCoverage", OgcService::wcs, RequestKind::metadata},
    {"GetLegendGraphic", OgcService::wms, RequestKind::other, read_get_legend_graphic},
    {"GetLegendGraphics", OgcService::wms, RequestKind::other, read_get_legend_graphic},
    {"GetStyles", OgcService::wms, RequestKind::other},
    {"PutStyles", OgcService::wms, RequestKind::write},
    {"Transaction", OgcService::wfs, RequestKind::write},
    {"LockFeature", OgcService::wfs, RequestKind::write},
    {"CreateStoredQuery", OgcService::wfs, RequestKind::write},
    {"DropStoredQuery", OgcService::wfs, RequestKind::write},
    {"InsertCoverage", OgcService::wcs, RequestKind::write},
    {"UpdateCoverage", OgcService::wcs, RequestKind::write},
    {"DeleteCoverage", OgcService::wcs, RequestKind::write},
}};

const Operation* find_operation(std::string_view name) {
  for (const Operation& operation : kOperations) {
    if (equals_ignoring_case(operation.name, name)) return &operation;
  }
  return nullptr;
}

/// Keeps what is already known.
void note_service(Reading& reading, std::string_view service, std::string_view operation_name,
                  std::string_view version) {
  if (reading.version.empty()) reading.version = reading.text.keep(version);
  if (reading.service != OgcService::unknown) return;
  if (const Operation* operation = find_operation(operation_name)) {
    reading.service = operation->service;
  }
  if (is_named(service, {"WMS"})) reading.service = OgcService::wms;
  if (is_named(service, {"WMTS"})) reading.service = OgcService::wmts;
  if (is_named(service, {"WFS"})) reading.service = OgcService::wfs;
  if (is_named(service, {"WCS"})) reading.service = OgcService::wcs;
}

void note_service_in_parameters(Source& source) {
  const auto first = [&source](std::string_view name) {
    const Parameter* parameter = source.parameters().find(name);
    return parameter != nullptr ? parameter->value : std::string_view();
  };
  const std::string_view version = first("VERSION");
  note_service(source.reading(), first("SERVICE"), first("REQUEST"),
               version.empty() ? first("WMTVER") : version);
}

bool is_style_document(XmlNode root) { return is_element(root, "StyledLayerDescriptor"); }

void note_service_in_xml(Source& source, XmlNode root) {
  if (!root || is_style_document(root)) return;
  note_service(source.reading(), attribute_text(source, root, "service"), local_name(root),
               attribute_text(source, root, "version"));
}

MapRequest read_operation(Source& source, std::string_view name, XmlNode posted_style = {}) {
  const Operation* operation = find_operation(name);
  if (operation == nullptr) return unknown_operation();
  if (operation->read != nullptr) return operation->read(source);
  if (operation->kind == RequestKind::map) return read_get_map(source, posted_style);
  return operation->kind;
}

MapRequest read_xml_operation(Source& source, XmlNode root) {
  const Operation* operation = find_operation(local_name(root));
  if (operation != nullptr && operation->kind == RequestKind::features) {
    return read_get_feature_xml(source, root);
  }
  const Parameters parameters = as_parameters(source, root);
  Source translated(parameters, source.reading(), source.surroundings());
  MapRequest request = read_operation(translated, local_name(root));
  if (is_element(root, "GetMap")) add_xml_map_layers(source, root, request);
  return request;
}

/// The element that holds the request, inside a SOAP envelope if there is one. Empty on a flaw.
XmlNode request_element(Source& source, const pugi::xml_document& document) {
  XmlNodes roots = child_elements(document);
  if (roots.size() == 1 && is_element(roots.front(), "Envelope")) {
    const XmlNodes bodies = elements_at(source, roots.front(), "Body");
    roots = bodies.size() == 1 ? child_elements(bodies.front()) : XmlNodes{};
  }
  if (roots.size() == 1) return roots.front();
  source.refuse("body", "must hold exactly one request");
  return {};
}

/// Clients often repeat a body's operation in the URL, with nothing for it to work on.
bool only_repeats(Source& source, std::string_view operation, XmlNode root) {
  if (!root || !is_element(root, operation)) return false;
  return !source.parameters().has_any(
      {"LAYERS", "LAYER", "QUERY_LAYERS", "SLD", "SLD_BODY", "TYPENAME", "TYPENAMES", "FEATUREID",
       "RESOURCEID", "COVERAGE", "IDENTIFIER", "STOREDQUERY_ID", "COVERAGEID", "WIDTH"});
}

/// A client may append its request to the URL of a capabilities document. Whichever of the two a
/// server obeys, the other operation costs more than the description.
std::string_view requested_operation(Source& source) {
  const auto describes = [](std::string_view name) {
    const Operation* const operation = find_operation(name);
    return name.empty() || (operation != nullptr && operation->kind == RequestKind::metadata);
  };
  std::string_view chosen;
  for (const Parameter& parameter : source.parameters().candidates("REQUEST")) {
    if (!parameter.is("REQUEST") || !source.parameters().check({"REQUEST", {}, parameter.broken}))
      continue;
    const std::string_view name = detail::trim(parameter.value);
    if (chosen.empty() || (describes(chosen) && !name.empty())) {
      chosen = name;
    } else if (!describes(name) && !equals_ignoring_case(name, chosen)) {
      source.refuse("REQUEST", "is given twice, with different values");
    }
  }
  return chosen;
}

/// `/wms/reflect` or `/wfs/GetFeature`.
std::string_view operation_in_path(Source& source, Path path) {
  const bool names_one = source.server_may_be(ServerSoftware::geoserver) && path.size() >= 2 &&
                         is_named(path[path.size() - 2], {"wms", "wfs", "wcs", "ows"}) &&
                         find_operation(path.back()) != nullptr;
  return names_one ? path.back() : std::string_view();
}

}  // namespace

void read_ows_service(Source& source, std::string_view xml) {
  note_service_in_parameters(source);
  if (xml.empty()) return;
  pugi::xml_document document;
  parse_xml_start(source, xml, document);
  note_service_in_xml(source, request_element(source, document));
}

std::vector<MapRequest> read_ows(Source& source, std::string_view xml, Path path) {
  note_service_in_parameters(source);
  pugi::xml_document document;
  const bool has_xml = !xml.empty() && parse_xml(source, "body", xml, document);
  const XmlNode root = has_xml ? request_element(source, document) : XmlNode();
  const bool is_style = is_style_document(root);
  std::vector<MapRequest> operations;
  if (std::optional<MapRequest> mode = read_mapserver_mode(source)) {
    operations.push_back(*std::move(mode));
  }
  if (root && !is_style) {
    note_service_in_xml(source, root);
    operations.push_back(read_xml_operation(source, root));
  }

  std::string_view operation = requested_operation(source);
  if (operation.empty()) operation = operation_in_path(source, path);
  if (operation.empty() || only_repeats(source, operation, root)) return operations;
  operations.push_back(read_operation(source, operation, is_style ? root : XmlNode()));
  return operations;
}

}  // namespace tilegate::protocols
