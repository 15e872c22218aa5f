#include <gtest/gtest.h>

#include <string>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kWcs = "/ows?SERVICE=WCS&REQUEST=GetCoverage&";
const std::string kWcs2 = kWcs + "VERSION=2.0.1&COVERAGEID=dem&";
const std::string kDegree = "SUBSET=Long(5,6)&SUBSET=Lat(45,46)&";

/// A degree is 512 pixels, so a square degree costs 4 and the whole 400.
Channels elevation() {
  return Channels(
      "{zoom_weights: flat, layers: {dem: {native_resolution: 217.42088045561245, "
      "extent: [0, 40, 10, 50]}}}");
}

TEST(Wcs, Version1_0GivesASizeOrAResolution) {
  const Channels channels = elevation();
  const std::string box = kWcs + "VERSION=1.0.0&COVERAGE=dem&CRS=EPSG:4326&BBOX=5,45,6,46&";
  EXPECT_EQ(channels.cost(box), 4);
  EXPECT_EQ(channels.cost(box + "WIDTH=1024&HEIGHT=512"), 8);
  EXPECT_EQ(channels.cost(box + "RESX=0.001&RESY=-0.001"), 16);
  EXPECT_EQ(channels.cost(box + "RESX=0.001&RESY=0.001&WIDTH=1&HEIGHT=1"), 16);
  EXPECT_EQ(channels.cost(box + "RESX=111.32&RESY=111.32&RESPONSE_CRS=EPSG:3857"), 16);
}

TEST(Wcs, Version1_1GivesGridOffsets) {
  const Channels channels = elevation();
  const std::string box = kWcs + "VERSION=1.1.1&IDENTIFIER=dem&BOUNDINGBOX=";
  const http::Quote quote =
      channels.quote(box + "45,5,46,7,urn:ogc:def:crs:EPSG::4326&GridOffsets=0,0.001,-0.001,0");
  EXPECT_EQ(quote.request.width, 2000);
  EXPECT_EQ(quote.request.height, 1000);
  EXPECT_EQ(channels.cost(box + "0,0,1023,511,urn:ogc:def:crs:OGC::imageCRS"), 8);
  EXPECT_EQ(channels.cost(box + "45,105,46,106,urn:ogc:def:crs:EPSG::4258"), 4);
}

TEST(Wcs, Version2SubsetsAndScalesEachAxis) {
  const Channels channels = elevation();
  EXPECT_EQ(channels.cost(kWcs2), 400);
  EXPECT_EQ(channels.cost(kWcs2 + kDegree + kDegree + "SUBSET=time(%222020-01-01T00:00Z%22)"), 4);
  EXPECT_EQ(channels.cost(kWcs2 + "SUBSET=Lat(45,46)"), 40);
  EXPECT_EQ(channels.cost(kWcs2 + "SUBSET=Lat(45,46)&SUBSET=Long(5,*)"), 40);
  EXPECT_EQ(channels.cost(kWcs2 + "SUBSET=x,EPSG:3857(0,55659.7)&SUBSET=y(0,55659.7)"), 1);
  EXPECT_EQ(channels.cost(kWcs2 + kDegree + "SCALEFACTOR=3"), 36);
  EXPECT_EQ(channels.cost(kWcs2 + "SCALEFACTOR=0.5"), 100);
  EXPECT_EQ(channels.cost(kWcs2 + kDegree + "SCALEAXES=Long(2),Lat(3)"), 24);
  EXPECT_EQ(channels.cost(kWcs2 + "SCALESIZE=http://www.opengis.net/def/axis/OGC/1/i(512),j(256)"),
            2);
  EXPECT_EQ(channels.cost(kWcs2 + "SCALEEXTENT=i(0:767),j(256:511)"), 3);
  EXPECT_EQ(channels.cost(kWcs2 + kDegree + "RESOLUTION=Long(0.001)&RESOLUTION=Lat(0.001)"), 16);
  EXPECT_EQ(channels.flaw(kWcs2 + kDegree + "SUBSET=x(0,10)"),
            "SUBSET bounds one axis twice, with different values.");
}

TEST(Wcs, OnlyTheVersionsOwnParametersCount) {
  EXPECT_EQ(elevation().cost(kWcs2 + "WIDTH=1&HEIGHT=1&BBOX=5,45,5.1,45.1&COVERAGE=dem"), 400);
}

TEST(Wcs, AnUnknownSizeIsTooExpensive) {
  const http::Quote quote = Channels().quote(kWcs2 + kDegree);
  EXPECT_EQ(quote.outcome, Outcome::too_expensive);
  EXPECT_NE(quote.detail.find("native_resolution"), std::string::npos) << quote.detail;
}

TEST(Wcs, ReadsXmlOfEachVersion) {
  const Channels channels = elevation();
  EXPECT_EQ(channels.cost("/ows", R"(<GetCoverage version="1.0.0">
    <sourceCoverage>dem</sourceCoverage><domainSubset><spatialSubset>
      <gml:Envelope srsName="EPSG:4326"><gml:pos>5 45</gml:pos><gml:pos>6 46</gml:pos></gml:Envelope>
      <gml:Grid><gml:limits><gml:GridEnvelope><gml:low>0 0</gml:low><gml:high>1023 511</gml:high>
      </gml:GridEnvelope></gml:limits></gml:Grid></spatialSubset></domainSubset></GetCoverage>)"),
            8);
  EXPECT_EQ(channels.cost("/ows", R"(<GetCoverage version="1.1.1">
    <ows:Identifier>dem</ows:Identifier><DomainSubset>
      <ows:BoundingBox crs="urn:ogc:def:crs:EPSG::4326"><ows:LowerCorner>45 5</ows:LowerCorner>
      <ows:UpperCorner>46 6</ows:UpperCorner></ows:BoundingBox></DomainSubset>
    <Output><GridCRS><GridOffsets>0.001 -0.001</GridOffsets></GridCRS></Output></GetCoverage>)"),
            16);
  EXPECT_EQ(channels.cost("/ows", R"(<wcs:GetCoverage version="2.0.1">
    <wcs:Extension><scal:ScaleByFactor><scal:scaleFactor>2</scal:scaleFactor></scal:ScaleByFactor>
    </wcs:Extension><wcs:CoverageId>dem</wcs:CoverageId>
    <wcs:DimensionTrim><wcs:Dimension>Lat</wcs:Dimension><wcs:TrimLow>45</wcs:TrimLow>
      <wcs:TrimHigh>46</wcs:TrimHigh></wcs:DimensionTrim></wcs:GetCoverage>)"),
            160);
}

}  // namespace
}  // namespace tilegate::test
