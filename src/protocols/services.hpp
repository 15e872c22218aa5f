#pragma once

// The operations of the OGC web services that have a formula, each from its parameters. An XML
// request is first turned into those, but for a WFS query, which says more than they can.

#include <optional>
#include <string_view>

#include "protocols/source.hpp"
#include "protocols/xml.hpp"

namespace tilegate::protocols {

/// `posted_style` is an SLD in the body, from which GeoServer takes the style.
MapRequest read_get_map(Source& source, XmlNode posted_style);
/// GeoServer's `reflect`, `kml` and `animate`: a GetMap in which the server fills in what is
/// missing.
MapRequest read_reflected_map(Source& source);
/// QGIS Server's GetPrint.
MapRequest read_get_print(Source& source);
/// One that is larger than a tile, or lists only what a map shows, is also charged as that map.
MapRequest read_get_legend_graphic(Source& source);
MapRequest read_get_feature_info(Source& source);
MapRequest read_get_tile(Source& source);
MapRequest read_get_coverage(Source& source);
MapRequest read_get_feature(Source& source);
MapRequest read_get_feature_xml(Source& source, XmlNode root);

/// Adds the layers that `LAYERS` and its kin draw.
void add_map_layers(Source& source, XmlNode posted_style, MapRequest& request);

/// Where the WMS box in the parameter `name` is. Needs the size of `request`.
Region read_wms_box(Source& source, std::string_view name, const MapRequest& request);

/// Adds the layers of the XML GetMap at `root`.
void add_xml_map_layers(Source& source, XmlNode root, MapRequest& request);

/// The parameters that say what the XML request at `root` does, but for a GetMap's layers.
Parameters as_parameters(Source& source, XmlNode root);

/// None if MapServer's CGI interface would draw and query nothing.
std::optional<MapRequest> read_mapserver_mode(Source& source);

}  // namespace tilegate::protocols
