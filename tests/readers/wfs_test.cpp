#include <gtest/gtest.h>

#include <string>

#include "readers/channels.hpp"

namespace tilegate::test {
namespace {

const std::string kWfs = "/ows?SERVICE=WFS&REQUEST=GetFeature&";
const std::string kWfs2 = kWfs + "VERSION=2.0.0&TYPENAMES=a&";

/// A whole layer costs this, and `envelope(0.01)` 2.
constexpr Units kWholeLayer = 1000;
const char* const kCapped = "{max_features: 100000}";

std::string envelope(double side) {
  return "<gml:Envelope srsName='CRS:84'><gml:lowerCorner>0 0</gml:lowerCorner><gml:upperCorner>" +
         std::to_string(side) + " " + std::to_string(side) + "</gml:upperCorner></gml:Envelope>";
}

std::string tag(const std::string& name, const std::string& content) {
  return "<" + name + ">" + content + "</" + name + ">";
}

std::string on_geometry(const std::string& predicate, const std::string& geometry) {
  return tag(predicate, tag("ValueReference", "geom") + geometry);
}

std::string get_feature(const std::string& queries, const std::string& attributes = "") {
  return "<wfs:GetFeature version='2.0.0' " + attributes + ">" + queries + "</wfs:GetFeature>";
}

/// As a parameter and in a body, which must agree.
Units filter_cost(const std::string& predicate) {
  const Channels channels(kCapped);
  const std::string filter = tag("fes:Filter", predicate);
  const Units cost = channels.cost(kWfs2 + "FILTER=" + escaped(filter));
  EXPECT_EQ(channels.cost("/ows", get_feature("<Query typeNames='a'>" + filter + "</Query>")),
            cost);
  return cost;
}

TEST(WfsFilter, ABoxThatBoundsTheQueryLowersThePrice) {
  const std::string small = on_geometry("BBOX", envelope(0.01));
  const std::string larger = on_geometry("Within", envelope(0.1));
  const std::string other = tag("PropertyIsNull", tag("ValueReference", "name"));
  EXPECT_EQ(filter_cost(small), 2);
  EXPECT_EQ(filter_cost(tag("BBOX", envelope(0.01))), 2);
  EXPECT_EQ(filter_cost(tag("And", other + larger + small)), 2);
  EXPECT_EQ(filter_cost(tag("Or", small + tag("And", other + larger))), 124);
}

TEST(WfsFilter, AnyOtherBoxDoesNot) {
  const std::string small = on_geometry("BBOX", envelope(0.01));
  const std::string other = tag("PropertyIsNull", tag("ValueReference", "name"));
  const std::string commented = "<!--" + small + "-->";
  for (const std::string& predicate :
       {tag("Or", small + other), tag("Not", small), other + small, commented + other,
        on_geometry("Disjoint", envelope(0.01)), on_geometry("Beyond", envelope(0.01)),
        on_geometry("DWithin", envelope(0.01) + tag("Distance", "1e9")),
        tag("PropertyIsEqualTo", tag("Literal", small) + tag("Literal", small)),
        tag("Intersects", tag("Literal", envelope(0.01)) + envelope(0.01)),
        on_geometry("Intersects", tag("Function", envelope(0.01))), tag("Or", ""), std::string()}) {
    EXPECT_EQ(filter_cost(predicate), kWholeLayer) << predicate;
  }
}

TEST(WfsFilter, AGeometryBoundsByItsPoints) {
  const auto polygon = [](const std::string& ring) {
    return on_geometry("Intersects",
                       "<Polygon srsName='CRS:84'>" + tag("exterior", ring) + "</Polygon>");
  };
  EXPECT_EQ(filter_cost(polygon(tag("LinearRing", tag("posList", "0 0 .1 0 0 .1 0 0")))), 124);
  EXPECT_EQ(filter_cost(polygon(tag("LinearRing", tag("coordinates", "0,0 .1,0,7 0,.1")))), 124);
  EXPECT_EQ(filter_cost(polygon(
                tag("LinearRing", "<posList srsDimension='3'>0 0 50 .1 0 50 0 .1 50</posList>"))),
            124);
  // Three near points may lie on a huge circle.
  EXPECT_EQ(filter_cost(polygon(tag("Circle", tag("posList", "0 0 .01 0 .02 .0001")))),
            kWholeLayer);
  EXPECT_EQ(filter_cost(polygon("<LinearRing xlink:href='#other'/>")), kWholeLayer);
  EXPECT_EQ(filter_cost(polygon("<LinearRing><coordinates decimal=',' cs=';'>0,0 0,1"
                                "</coordinates></LinearRing>")),
            kWholeLayer);
}

TEST(Wfs, IdentifiersBoundTheCount) {
  const Channels channels("{max_features: 100000, features_per_unit: 1}");
  EXPECT_EQ(channels.cost(kWfs2 + "RESOURCEID=a.1,a.2,a.3"), 3);
  EXPECT_EQ(channels.cost(kWfs + "VERSION=1.1.0&FEATUREID=a.1,a.2"), 2);
  EXPECT_EQ(channels.cost(kWfs2 + "FILTER=" +
                          escaped(tag("Filter", "<ResourceId rid='a.1'/><ResourceId rid='a.2'/>"))),
            2);
  EXPECT_EQ(channels.cost("/ows", get_feature("<StoredQuery id='urn:ogc:def:query:OGC-WFS::"
                                              "GetFeatureById'><Parameter>a.1</Parameter>"
                                              "</StoredQuery>")),
            1);
  EXPECT_EQ(channels.cost(kWfs + "VERSION=2.0.0&STOREDQUERY_ID=own"), 100'000);
  EXPECT_EQ(channels.cost("/ows", get_feature("<StoredQuery id='own'>" + tag("Parameter", "1") +
                                              tag("Parameter", envelope(1)) + "</StoredQuery>")),
            100'000);
  EXPECT_EQ(channels.cost(kWfs2 + "RESOURCEID=a.1&BBOX=-90,-180,90,180"), 100'000);
}

TEST(Wfs, ABoxWithoutACrsTakesTheDearerOrder) {
  const Channels channels;
  const Units at_equator = channels.cost(kWfs2 + "BBOX=60,0,61,1,CRS:84");
  EXPECT_EQ(bounds_of(channels.quote(kWfs2 + "BBOX=60,0,61,1")), "0 60 1 61");
  EXPECT_EQ(channels.cost(kWfs2 + "BBOX=60,0,61,1"), at_equator);
  EXPECT_EQ(channels.cost(kWfs2 + "BBOX=60,0,61,1,EPSG:4326"), at_equator);
  EXPECT_LT(channels.cost(kWfs2 + "BBOX=60,0,61,1,urn:ogc:def:crs:EPSG::4326"), at_equator / 2);
  EXPECT_LT(channels.cost(kWfs + "VERSION=1.0.0&TYPENAME=a&BBOX=0,60,1,61"), at_equator / 2);
  EXPECT_EQ(channels.cost(kWfs2 + "BBOX=400000,200000,403000,201000"), 3);
}

TEST(Wfs, EachQueryHasItsOwnFilter) {
  const Channels channels(kCapped);
  const std::string filter = tag("Filter", on_geometry("BBOX", envelope(0.1)));
  const std::string two = kWfs + "VERSION=1.1.0&TYPENAME=a,b&FILTER=";
  EXPECT_EQ(channels.cost(two + escaped("(" + filter + ")(" + filter + ")")), 248);
  EXPECT_EQ(channels.cost(two + escaped("(" + filter + ")()")), 2 * kWholeLayer);
  const http::Quote quote = channels.quote(
      "/ows", get_feature("<Query typeNames='a'>" + filter + "</Query><Query typeNames='b'/>"));
  EXPECT_EQ(quote.request.layers.size(), 2U);
  EXPECT_EQ(quote.price.value().quota, 124 + kWholeLayer);
}

TEST(Wfs, KnowsJoinsAndHits) {
  const Channels channels(kCapped);
  EXPECT_EQ(channels.cost("/ows", get_feature("<Query typeNames='a b'/>", "count='500'")), 40);
  EXPECT_EQ(channels.cost(kWfs + "VERSION=2.0.0&COUNT=500&TYPENAMES=(a,b)(c)"), 45);
  EXPECT_EQ(channels.cost(kWfs + "VERSION=2.0.0&COUNT=500&TYPENAMES=a,b&TYPENAME=a,b"), 10);
  EXPECT_EQ(channels.cost(kWfs2 + "RESULTTYPE=hits"), 64);
  EXPECT_EQ(channels.cost("/ows", get_feature("<Query typeNames='a'/>", "resultType='hits'")), 64);
  EXPECT_EQ(channels.cost(kWfs + "VERSION=1.1.0&TYPENAME=a&COUNT=1"), kWholeLayer);
}

TEST(Wfs, ABodyIsNotChargedAgainForItsNameInTheUrl) {
  EXPECT_EQ(Channels().cost(kWfs, get_feature("<Query typeNames='a'/>", "count='500'")), 5);
}

TEST(Xml, MayBeSavedWithAByteOrderMarkOrInUtf16) {
  const std::string xml =
      "<?xml version='1.0'?>\r\n" + get_feature("<Query typeNames='a'/>", "count='500'");
  std::string wide = "\xFF\xFE";
  for (const char c : xml) wide += {c, '\0'};
  EXPECT_EQ(Channels().cost("/ows", "\xEF\xBB\xBF" + xml), 5);
  EXPECT_EQ(Channels().cost("/ows", wide), 5);
}

TEST(Xml, IsRefusedWhenMalformedOrPastALimit) {
  const Channels channels;
  const auto starts = [](const std::string& text, const std::string& start) {
    EXPECT_EQ(text.substr(0, start.size()), start);
  };
  starts(channels.flaw("/ows", "<GetFeature>"), "body is not well-formed XML");
  starts(channels.flaw(kWfs2 + "FILTER=%3CFilter"), "FILTER is not well-formed XML");
  starts(channels.flaw("/ows", "<!DOCTYPE a [<!ENTITY n '1'>]><GetFeature count='&n;'/>"),
         "body has a DOCTYPE");
  starts(channels.flaw("/ows", "<GetCapabilities/><GetFeature/>"), "body must hold exactly one");
  starts(channels.flaw("/ows", "<GetFeature count='1' count='999'/>"), "count is given twice");
  starts(channels.flaw("/ows", "<GetFeature COUNT='1'/>"), "count must be spelled");
  starts(channels.flaw(kWfs2 + "FILTER=" +
                       escaped(tag("Filter", tag("BBOX", tag("Box", tag("pos", "1 1<!---->9")))))),
         "pos must hold one piece");

  std::string opening;
  std::string closing;
  std::string queries;
  std::string crss;
  for (int i = 0; i < 50'000; ++i) {
    opening += "<Not>";
    closing += "</Not>";
    if (i <= 100) queries += "<Query typeNames='a'/>";
    if (i <= 8) {
      crss += "<Query typeNames='a'><Filter><BBOX><Box srsName='EPSG:3260" + std::to_string(i) +
              "'><pos>0 0</pos><pos>1 1</pos></Box></BBOX></Filter></Query>";
    }
  }
  starts(channels.flaw("/ows", get_feature(opening + closing)), "body nests more than 64");
  starts(channels.flaw("/ows", get_feature(queries)), "Query makes more than 100");
  starts(channels.flaw("/ows", get_feature(crss)), "srsName takes more than 8");
}

}  // namespace
}  // namespace tilegate::test
