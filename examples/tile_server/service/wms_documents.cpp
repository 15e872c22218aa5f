#include "service/wms_documents.hpp"

#include <cpl_string.h>
#include <fmt/format.h>

#include <string>

#include "drawing/gdal_support.hpp"

namespace tile_server {
namespace {

constexpr std::string_view kCapabilities = R"(<?xml version="1.0" encoding="UTF-8"?>
<{root} {root_attributes} xmlns:xlink="http://www.w3.org/1999/xlink">
  <Service>
    <Name>{service}</Name>
    <Title>tilegate tile server</Title>
    {resource}{limits}
  </Service>
  <Capability>
    <Request>
      <GetCapabilities>
        <Format>{own_format}</Format>
        <DCPType><HTTP><Get>{resource}</Get></HTTP></DCPType>
      </GetCapabilities>
      <GetMap>
        <Format>image/png</Format>
        <Format>image/jpeg</Format>
        <DCPType><HTTP><Get>{resource}</Get></HTTP></DCPType>
      </GetMap>
    </Request>
    <Exception><Format>{exception_format}</Format></Exception>
    <Layer>
      <Name>{layer}</Name>
      <Title>Map</Title>
      <{crs}>EPSG:3857</{crs}>
      <{crs}>EPSG:4326</{crs}>
      <{crs}>CRS:84</{crs}>
      {extent}
      <BoundingBox {crs}="CRS:84" {crs84_box}/>
      <BoundingBox {crs}="EPSG:4326" {epsg4326_box}/>
      <BoundingBox {crs}="EPSG:3857" {mercator_box}/>
    </Layer>
  </Capability>
</{root}>
)";

std::string xml_escaped(std::string_view text) {
  const std::string ascii =
      take_text(CPLForceToASCII(text.data(), static_cast<int>(text.size()), '?'));
  return take_text(CPLEscapeString(ascii.c_str(), -1, CPLES_XML));
}

std::string box_attributes(const Box& box) {
  return fmt::format(R"(minx="{}" miny="{}" maxx="{}" maxy="{}")", box.min_x, box.min_y, box.max_x,
                     box.max_y);
}

std::string geographic_extent(WmsVersion version, const Box& box) {
  if (version == WmsVersion::v1_1_1) {
    return fmt::format("<LatLonBoundingBox {}/>", box_attributes(box));
  }
  return fmt::format(
      "<EX_GeographicBoundingBox><westBoundLongitude>{}</westBoundLongitude>"
      "<eastBoundLongitude>{}</eastBoundLongitude><southBoundLatitude>{}</southBoundLatitude>"
      "<northBoundLatitude>{}</northBoundLatitude></EX_GeographicBoundingBox>",
      box.min_x, box.max_x, box.min_y, box.max_y);
}

Box in_web_mercator(const Box& degrees) {
  const Point low = to_web_mercator({degrees.min_x, degrees.min_y});
  const Point high = to_web_mercator({degrees.max_x, degrees.max_y});
  return {low.x, std::clamp(low.y, -kHalfEquator, kHalfEquator), high.x,
          std::clamp(high.y, -kHalfEquator, kHalfEquator)};
}

}  // namespace

Reply wms_capabilities(WmsVersion version, const Box& extent, std::string_view url) {
  using fmt::arg;
  const bool old = version == WmsVersion::v1_1_1;
  const std::string_view format = old ? "application/vnd.ogc.wms_xml" : "text/xml";
  const Box latitude_first{extent.min_y, extent.min_x, extent.max_y, extent.max_x};
  const std::string resource =
      fmt::format(R"(<OnlineResource xlink:type="simple" xlink:href="{}"/>)", xml_escaped(url));
  const std::string limits =
      old ? ""
          : fmt::format("\n    <MaxWidth>{0}</MaxWidth><MaxHeight>{0}</MaxHeight>", kMaxMapSide);
  return {200, format,
          fmt::format(
              fmt::runtime(kCapabilities),
              arg("root", old ? "WMT_MS_Capabilities" : "WMS_Capabilities"),
              arg("root_attributes", old ? R"(version="1.1.1")"
                                         : R"(version="1.3.0" xmlns="http://www.opengis.net/wms")"),
              arg("service", old ? "OGC:WMS" : "WMS"), arg("resource", resource),
              arg("limits", limits), arg("own_format", format),
              arg("exception_format", old ? "application/vnd.ogc.se_xml" : "XML"),
              arg("layer", kLayerName), arg("crs", old ? "SRS" : "CRS"),
              arg("extent", geographic_extent(version, extent)),
              arg("crs84_box", box_attributes(extent)),
              arg("epsg4326_box", box_attributes(old ? extent : latitude_first)),
              arg("mercator_box", box_attributes(in_web_mercator(extent))))};
}

Reply wms_exception(WmsVersion version, std::string_view code, std::string_view message) {
  // text/xml for 1.1.1 too: GDAL shows the body of an HTTP error only if its type is text.
  return {
      400, "text/xml",
      fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<ServiceExceptionReport {}>"
                  "<ServiceException{}>{}</ServiceException></ServiceExceptionReport>\n",
                  version == WmsVersion::v1_1_1
                      ? R"(version="1.1.1")"
                      : R"(version="1.3.0" xmlns="http://www.opengis.net/ogc")",
                  code.empty() ? "" : fmt::format(R"( code="{}")", code), xml_escaped(message))};
}

}  // namespace tile_server
