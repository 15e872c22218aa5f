#pragma once

// The operations of the OGC web services that have a formula, each from its parameters. An XML
// request is first turned into those, but for a WFS query, which says more than they can.

#include <optional>

#include "http/readers/source.hpp"
#include "http/readers/xml.hpp"

namespace tilegate::http::readers {

MapRequest read_get_map(Source& source);
/// One that is larger than a tile is also charged as a map of its size.
MapRequest read_get_legend_graphic(Source& source);
MapRequest read_get_feature_info(Source& source);
MapRequest read_get_tile(Source& source);
MapRequest read_get_coverage(Source& source);
MapRequest read_get_feature(Source& source);
MapRequest read_get_feature_xml(Source& source, XmlNode root);

/// The parameters that say what the XML request at `root` does.
Parameters as_parameters(Source& source, XmlNode root);

/// None if MapServer's CGI interface would draw and query nothing.
std::optional<MapRequest> read_mapserver_mode(Source& source);

/// Adds the layers that an SLD document draws, once for each of their styles.
void read_sld_layers(Source& source, XmlNode sld, MapRequest& request);

}  // namespace tilegate::http::readers
