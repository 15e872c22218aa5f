// Each limit that bounds the work of reading: what just fits is priced, and the next is refused.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "protocols/json_reader.hpp"
#include "protocols/text.hpp"
#include "readers/channels.hpp"
#include "support/repetition.hpp"

namespace tilegate::test {
namespace {

using testing::HasSubstr;

/// `text`, with its `N` replaced by `count` and its repeats written out.
std::string with_count(std::string text, int count) {
  text.replace(text.find("`N") + 1, 1, std::to_string(count));
  return Repetition::expand(text, 1 << 20);
}

struct ReadingLimit {
  std::string target;
  std::string body;
  int most;
  std::string message;
};

TEST(ReadingLimits, WhatJustFitsIsPricedAndTheNextIsRefused) {
  const std::string map = "/ows?REQUEST=GetMap&WIDTH=1&HEIGHT=1&BBOX=0,0,1,1";
  const std::string coverage = "/ows?REQUEST=GetCoverage&SIZE=x(1)y(1)";
  const std::string arcgis = "/arcgis/rest/services/a/MapServer/export?";
  const std::vector<ReadingLimit> limits = {
      {map + "&LAYERS=`N*a'", "", 1024, "a layer's name of more than 1024 bytes"},
      {"/xyz/`N*a'/1/1/1", "", 1024, "a layer's name of more than 1024 bytes"},
      {"/xyz/`N*a,'/1/1/1", "", 1000, "more than 1000 layers"},
      {"/ows?REQUEST=GetFeature&TYPENAMES=(`500*a,')(b)(`N*a,')", "", 499, "more than 1000 layers"},
      {arcgis + "dynamicLayers=[`N*{},'{}]", "", 999, "more than 1000 layers"},
      {coverage + "&SUBSET=`N*t(1)'", "", 254, "more than 256 axes"},
      {"/ows?REQUEST=GetCoverage&VERSION=1.1.0&BOUNDINGBOX=0,0,1,1&GridOffsets=`N*1,'", "", 1000,
       "GridOffsets must be numbers"},
      {map,
       "<StyledLayerDescriptor><NamedLayer><Name>a</Name>`N*<NamedStyle/>'</NamedLayer>"
       "</StyledLayerDescriptor>",
       1000, "more than 1000 layers"},
      {map + "&SLD_BODY=<s>`N*<a/>'</s>", "", 5999, "more than 6000 elements"},
      {"/ows", "<Transaction>`N*<a b=\"\">c</a>'<a/></Transaction>", 26'666, "more than 80000"},
      {"/ows", "<GetFeatureInfo>`N*<GetMap/>'</GetFeatureInfo>", 256, "more than 256 values"},
  };
  const Channels channels;
  for (const ReadingLimit& limit : limits) {
    const auto request = [&](int count) {
      return limit.body.empty() ? std::pair(with_count(limit.target, count), limit.body)
                                : std::pair(limit.target, with_count(limit.body, count));
    };
    const auto fitting = request(limit.most);
    EXPECT_GT(channels.cost(fitting.first, fitting.second), 0);
    const auto past = request(limit.most + 1);
    EXPECT_THAT(channels.flaw(past.first, past.second), HasSubstr(limit.message));
  }
}

TEST(ReadingLimits, ThousandsOfSiblingsAreNotSearchedAgainAndAgain) {
  EXPECT_THAT(Channels().flaw("/ows", with_count("<GetCoverage>`N*<a/>'</GetCoverage>", 20'000)),
              HasSubstr("too many elements or attributes side by side"));
}

TEST(ReadingLimits, AValueThatIsTooLongForItsTemplateIsRefusedAndNotRoutedElsewhere) {
  const Channels channels("{}", R"({name: ve, url_path: "/ve?t={name}0{z}x&a={any}"},
                                   {name: rest, url_path: /ve, free: true},)");
  EXPECT_EQ(channels.cost(with_count("/ve?t=`N*a'018x&a=`5000*a'", 4092)), 1);
  EXPECT_EQ(channels.cost(with_count("/ve?t=a`N*0'1y018x&a=a", 4000)), 1);
  EXPECT_EQ(channels.flaw(with_count("/ve?t=`N*a'018x&a=a", 4093)), "t is longer than 4096 bytes.");
}

TEST(ReadingLimits, ListsOfIdentifiersAndPointsAreReadToTheirEnd) {
  const Channels channels;
  const std::string query = "/arcgis/rest/services/a/MapServer/0/query?";
  EXPECT_EQ(channels.cost(with_count(query + "objectIds=`N*1,'", 5000)), 50);
  EXPECT_EQ(channels.cost(with_count("/ows?REQUEST=GetFeature&FEATUREID=`N*1,'", 5000)), 50);
  const auto bounds_in = [&](const std::string& geometry) {
    return bounds_of(channels.quote(
        "/ows", with_count(R"(<GetFeature version="1.0.0"><Query typeName="a"><Filter><Within>)"
                           R"(<LineString srsName="EPSG:4326">)" +
                               geometry + "</LineString></Within></Filter></Query></GetFeature>",
                           5000)));
  };
  EXPECT_EQ(bounds_in("<posList>`N*1 2 '3 4</posList>"), "1 2 3 4");
  EXPECT_EQ(bounds_in(R"(<posList srsDimension="3">`N*1 2 9 '3 4 9</posList>)"), "1 2 3 4");
  EXPECT_EQ(bounds_in("`N*<pos>1 2</pos>'<pos>3 4</pos>"), "1 2 3 4");
  EXPECT_EQ(bounds_in("`N*<pos>1 2</pos><pos>3 4</pos>'"), "none");  // Too many elements.
  EXPECT_EQ(bounds_in("<coordinates>`N*1,2 '3,4</coordinates>"), "1 2 3 4");
  EXPECT_EQ(bounds_of(channels.quote(
                with_count(query + R"(inSR=4326&geometry={"rings":[[`N*[1,2],'[3,4]]]})", 5000))),
            "1 2 3 4");
}

TEST(ReadingLimits, AGeometryThatCouldHideAShapeBoundsNothing) {
  const Channels channels;
  const auto bounds_in = [&](const std::string& geometry) {
    return bounds_of(channels.quote(
        "/arcgis/rest/services/a/MapServer/0/query?inSR=4326&geometry=" + escaped(geometry)));
  };
  EXPECT_EQ(bounds_in(R"({"x":1,"y":2,"a":{"\"":[null,"]"]}})"), "1 2 1 2");
  EXPECT_EQ(bounds_in(R"({"points":[[1,2]],"points":[[3,4]]})"), "1 2 3 4");
  EXPECT_EQ(bounds_in(R"({"x":1,"y":2,"\u0072ings":[[[3,4]]]})"), "none");
  EXPECT_EQ(bounds_in(R"({"xmin":2,"ymin":2,"xmax":1,"ymax":3,"points":[[9,9]]})"), "none");
  EXPECT_EQ(bounds_in(with_count(R"({"x":1,"y":2,"a":`N*['`63*]'})", 63)), "1 2 1 2");
  EXPECT_EQ(bounds_in(with_count(R"({"x":1,"y":2,"a":`N*['`64*]'})", 64)), "none");
}

TEST(ReadingLimits, ACrsNameThatIsTooLongForACodeBoundsNothing) {
  const Channels channels;
  const std::string target = "/ows?REQUEST=GetFeature&TYPENAME=a&BBOX=1,2,3,4,CRS:`N*0'84";
  EXPECT_EQ(bounds_of(channels.quote(with_count(target, 122))), "1 2 3 4");
  EXPECT_EQ(channels.cost(with_count(target, 123)),
            channels.cost("/ows?REQUEST=GetFeature&TYPENAME=a"));
}

std::string random_text(std::mt19937& random, const std::vector<std::string>& pieces) {
  std::string text;
  for (auto count = 1 + random() % 7; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

TEST(ReaderNotations, JsonIsValidWhereAJsonLibrarySaysSo) {
  const std::vector<std::string> pieces = {"[",    "]",  "{",  "}",   ",",  "\"a\":",  "\"\\\"\"",
                                           " ",    "0",  "12", "-",   ".5", "e+2",     "null",
                                           "true", "[]", "{}", "[1,", "2]", "{\"a\":", "3}"};
  std::mt19937 random(1);
  int valid = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string text = random_text(random, pieces);
    // The library also refuses a number that is too large for a double.
    if (text.find("e+212") != text.npos || text.find("e+20") != text.npos ||
        text.find("e+22") != text.npos || text.find("e+23") != text.npos) {
      continue;
    }
    protocols::JsonReader reader(text);
    reader.skip();
    ASSERT_EQ(reader.ended_well(), nlohmann::json::accept(text)) << text;
    valid += reader.ended_well() ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

TEST(ReaderNotations, ANumberIsWhatStrtodMakesOfItIfThatIsFiniteAndDecimal) {
  const std::vector<std::string> pieces = {"0", "17", "999", ".", "e", "E-", "-", "+", "x", "inf"};
  std::mt19937 random(2);
  int valid = 0;
  for (int i = 0; i < 20'000; ++i) {
    const std::string text = random_text(random, pieces);
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    const bool is_valid = *end == '\0' && std::isfinite(number) && text.find('x') == text.npos;
    const std::optional<double> parsed = protocols::parse_number(text);
    ASSERT_EQ(parsed.has_value(), is_valid) << text;
    const bool is_exact = text.size() <= 19 && text.find_first_of("eE") == text.npos;
    if (is_valid) {
      ASSERT_NEAR(*parsed, number, is_exact ? 0 : std::abs(number) * 5e-16 + 1e-290) << text;
    }
    valid += is_valid ? 1 : 0;
  }
  EXPECT_GT(valid, 1000);
}

}  // namespace
}  // namespace tilegate::test
