#include <fmt/format.h>

#include <random>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

constexpr std::string_view kForm = "application/x-www-form-urlencoded";
const std::string kWorldMap =
    "SERVICE=WMS&VERSION=1.1.1&REQUEST=GetMap&LAYERS=a&SRS=EPSG:4326&BBOX=-180,-90,180,90"
    "&WIDTH=256&HEIGHT=256";

class ReadingTest : public FilterTest {
 protected:
  void SetUp() override {
    options.max_body_size = 4000;
    load(R"yaml(
quota_tier:
  - {name: Public, rate: 1000, burst: 100000}
  - {name: Flat, rate: 1000, burst: 100000, cost: {zoom_weights: flat}}
anonymous: {quota_tier: Public}
grids: {national: [4000, 2000, 0.5]}
domains:
  - name: maps
    cost: {max_cost: 5000}
    channels:
      - {name: xyz, url_path: "/tiles/{z}/{x}/{y}{scale}.png"}
      - {name: layered, url_path: "/l/{layers}/{z}/{x}/{y}.png"}
      - {name: bing, url_path: "/bing/a{quadkey}.jpeg"}
      - {name: exploded, url_path: "/cache/L{z}/R{y:hex}/C{x:hex}.jpg"}
      - {name: osrm, url_path: "/car/tile({x},{y},{z}).mvt"}
      - {name: query, url_path: "/vt?x={x}&y={y}&z={z}"}
      - {name: cgi, url_path: "/cgi?mode=tile&tile={x}+{y}+{z}"}
      - {name: national, url_path: "/n/{z}/{x}/{y}.png", grid: national}
      - {name: info, url_path: "/info/{z}/{y}/{x}/{j}/{i}", kind: feature_info}
      - {name: upload, url_path: /upload, kind: write}
      - {name: fonts, url_path: "/fonts/Noto Sans/{range}.pbf"}
      - {name: hosted, url_path: /style.json, host: styles.example}
      - {name: capabilities, url_path: "/ows?request=GetCapabilities", free: true}
      - {name: ows, url_path: /ows, protocol: ows}
      - {name: static, url_path: "/static/**", free: true}
)yaml");
  }

  Quote quote(std::string_view target) const { return filter->quote({"GET", target}); }

  /// The outcome, or for a `bad_request` the parameter that it names.
  std::string fault(std::string_view target) const {
    const Reply reply = get(target);
    return reply.answered ? reply.json().value("parameter", reply.json()["error"]) : "allowed";
  }
};

TEST_F(ReadingTest, ReadsEveryFormOfTemplate) {
  for (const auto& [target, tile] :
       {std::pair{"/tiles/05/0017/0021.png", "5/17/21 costs 64"},
        {"/tiles/14/1/2%402x.png/", "14/1/2 costs 16"},
        {"/tiles/EPSG:3857:12/2200/-1343.png", "12/2200/-1343 costs 8"},
        {"/tiles/EPSG:4326:17/1/2.png", "17/1/2 costs 1"},
        {"/l/roads,water%2Cplaces/14/1/2.png", "14/1/2 costs 12"},
        {"/bing/a1200232302033310.jpeg?g=90", "16/34078/20316 costs 2"},
        {"/cache/L15/R000027f9/C00002D2C.jpg", "15/11564/10233 costs 4"},
        {"/car/tile(1310,3166,13).mvt", "13/1310/3166 costs 8"},
        {"/vt?Z=10&y=2&x=1&z=10", "10/1/2 costs 16"},
        {"/cgi?mode=tile&tile=266+158%209", "9/266/158 costs 28"},
        {"/n/2/7/8.png", "2/7/8 costs 1"},
        {"/info/18//90505/136735/120/40", "18/136735/90505 costs 1"},
        {"/static/%2e%2e%2ftiles/3/1/2.png", "3/1/2 costs 64"},
        {"http://maps.example/tiles/18/1/2.png", "18/1/2 costs 1"}}) {
    const Quote read = quote(target);
    const Tile& got = read.request.tile;
    ASSERT_EQ(read.outcome, Outcome::allowed) << target << ": " << read.detail;
    EXPECT_EQ(fmt::format("{}/{}/{} costs {}", got.z, got.x, got.y, read.price->quota), tile);
    EXPECT_EQ(get(target).cost, read.price->quota) << target;
  }
}

TEST_F(ReadingTest, TheKindIsTheChannelsOrElseByTheZoom) {
  EXPECT_EQ(quote("/tiles/1/1/1.png").request.kind, RequestKind::tile);
  EXPECT_EQ(quote("/info/18/1/2/3/4").request.kind, RequestKind::feature_info);
  EXPECT_EQ(quote("/upload").price->quota, 10);
  EXPECT_EQ(quote("/fonts/Noto%20Sans/0-255.pbf").channel, "fonts");
  EXPECT_EQ(quote("/fonts/Noto%20Sans/0-255.pbf").request.kind, RequestKind::other);
}

TEST_F(ReadingTest, TheTargetsHostBeatsTheHeader) {
  EXPECT_EQ(get("/style.json", {{"Host", "styles.example:8080"}}).channel, "hosted");
  EXPECT_EQ(get("https://styles.example/style.json", {{"Host", "other"}}).channel, "hosted");
  EXPECT_EQ(get("https://other/style.json", {{"Host", "styles.example"}}).status, 404);
}

TEST_F(ReadingTest, RefusesWhatAServerCouldReadAsDearer) {
  for (const auto& [target, expected] :
       {std::pair{"/tiles/31/1/2.png", "z"},
        {"/tiles/-1/1/2.png", "z"},
        {"/tiles/4294967296/1/2.png", "z"},
        {"/tiles/18446744073709551634/1/2.png", "z"},
        {"/tiles/3/99999999999999999999/2.png", "x"},
        {"/tiles/3/1/2@0x.png", "scale"},
        {"/tiles/3/1/2@1.2.3x.png", "scale"},
        {"/tiles/3/1/2@999999999999999999999x.png", "too_expensive"},
        {"/tiles/3px/1/2.png", "no_route"},
        {"/n/3/1/2.png", "z"},
        {"/bing/a0000000000000000000000000000000.jpeg", "quadkey"},
        {"/vt?x=1&y=2&z=18&Z=0", "z"},
        {"/vt?x=1&y=2&z=0px&z=18", "z"},
        {"/vt?x=1&y=2&z=18&z%3D0", "z"},
        {"/vt?x=1&y=2&z=18&%7N=0", "bad_request"},
        {"/static/%zz", "bad_request"},
        {"/static/a%00", "bad_request"},
        {"/tiles/0/0/0.png#/../../../../static/a", "bad_request"},
        {"/tiles/18/1/2.png?note=100%&&=&v", "allowed"}}) {
    EXPECT_EQ(fault(target), expected) << target;
  }
}

TEST_F(ReadingTest, TemplateAndFreeChannelsRefuseOwsParametersThatTheyDoNotName) {
  EXPECT_EQ(fault("/tiles/18/1/2.png?" + kWorldMap), "REQUEST");
  EXPECT_EQ(fault("/tiles/18/1/2.png?%4Dode=map"), "mode");
  EXPECT_EQ(fault("/static/a?request=map&wmtver=1.0.0"), "REQUEST");
  EXPECT_EQ(fault("/cgi?mode=tile&tile=1+2+18&mode=map"), "mode");
  EXPECT_EQ(fault("/cgi?mode=tile&tile=1+2+18&" + kWorldMap), "REQUEST");
  EXPECT_EQ(fault("/ows?REQUEST=getcapabilities&SERVICE=WMS"), "allowed");
  EXPECT_EQ(fault("/ows?REQUEST=GetCapabilities&" + kWorldMap), "request");
  EXPECT_EQ(fault("/ows?REQUEST=GetCapabilities&mode=map"), "mode");
}

TEST_F(ReadingTest, NorDoTheyTakeAnOwsRequestInABody) {
  for (const char* target : {"/tiles/18/1/2.png", "/static/a"}) {
    EXPECT_EQ(post(target, kWorldMap, {{"Content-Type", kForm}}).status, 400);
    EXPECT_EQ(post(target, "<a b='&" + kWorldMap + "&'/>", {{"Content-Type", kForm}}).status, 400);
    EXPECT_EQ(post(target, "<GetFeature service = 'WFS'/>", {{"Content-Type", "a/b"}}).status, 400);
    EXPECT_EQ(post(target, kWorldMap, {{"Content-Encoding", "gzip"}}).status, 400);
    EXPECT_EQ(post(target, "<note>hello</note>").status, 200);
    EXPECT_EQ(post(target, R"({"a": "&mode=5%"})", {{"Content-Type", "application/json"}}).status,
              200);
  }
}

TEST_F(ReadingTest, ReadsAFormOrXmlAsClientsSendThem) {
  EXPECT_EQ(post("/ows", kWorldMap).cost, 64);
  EXPECT_EQ(post("/ows", kWorldMap + "\r\n", {{"content-type", std::string(kForm) + "; a=b"}}).cost,
            64);
  EXPECT_EQ(post("/ows?" + kWorldMap, "", {{"Content-Length", "0"}}).cost, 64);
  const std::string query =
      "\xEF\xBB\xBF\n<GetFeature service='WFS' version='2.0.0' count='500'>"
      "<Query typeNames='a'/></GetFeature>";
  EXPECT_EQ(post("/ows", query, {{"Content-Type", "text/xml"}}).cost, 5);
  EXPECT_EQ(post("/ows", query, {{"Content-Type", kForm}}).cost, 5);
}

TEST_F(ReadingTest, RefusesABodyThatItCannotRead) {
  EXPECT_EQ(post("/ows?WIDTH=1", kWorldMap).status, 400);
  EXPECT_EQ(post("/ows", kWorldMap, {{"Content-Type", "multipart/form-data"}}).status, 400);
  EXPECT_EQ(post("/ows", kWorldMap, {{"Content-Encoding", "gzip"}}).status, 400);
  EXPECT_EQ(post("/ows", "", {{"Content-Length", "90"}}).status, 400);
  EXPECT_EQ(post("/ows", "", {{"Transfer-Encoding", "chunked"}}).status, 400);
}

TEST_F(ReadingTest, SaysWhenItNeedsTheBody) {
  const std::vector<Field> huge = {{"Content-Length", "4001"}};
  EXPECT_TRUE(filter->needs_body({"POST", "/ows"}));
  EXPECT_TRUE(filter->needs_body({"POST", "/tiles/1/1/1.png"}));
  EXPECT_FALSE(filter->needs_body({"GET", "/ows"}));
  EXPECT_FALSE(filter->needs_body({"POST", "/nowhere"}));
  EXPECT_FALSE(filter->needs_body({"POST", "/upload"}));
  EXPECT_EQ(post("/upload", "", huge).status, 200);
  EXPECT_FALSE(filter->needs_body({"POST", "/ows", huge}));
  EXPECT_EQ(post("/ows", "", huge).status, 413);
}

TEST_F(ReadingTest, RefusesJustPastEachSizeLimit) {
  const auto padded = [](std::string text, std::size_t size) {
    text.resize(size, 'a');
    return text;
  };
  EXPECT_EQ(get(padded("/static/a?b=", 65'536)).status, 200);
  EXPECT_EQ(get(padded("/static/a?b=", 65'537)).status, 414);
  EXPECT_EQ(get(padded("/static/", 4096)).status, 200);
  EXPECT_EQ(get(padded("/static/", 4097)).json()["detail"], "The path is longer than 4096 bytes.");
  EXPECT_EQ(post("/static/a", padded("b=", 4000)).status, 200);
  EXPECT_EQ(post("/static/a", padded("b=", 4001)).status, 413);

  std::string many;
  for (int i = 0; i < 256; ++i) many += "a=b&";
  EXPECT_EQ(get("/static/a?" + many).status, 200);
  EXPECT_EQ(get("/static/a?" + many + "mode=map").status, 414);
  EXPECT_EQ(post("/static/a", many + "mode=map").status, 413);
}

TEST_F(ReadingTest, TheHostsOwnParametersReplaceTheQueryAndTheForm) {
  const std::vector<Field> parameters = {{"x", "1"}, {"y", "2"}, {"z", "3"}};
  const std::vector<Field> headers = {{"Content-Length", "4"}};
  Request request{"POST", "/vt?x=1&y=2&z=18", headers};
  request.parameters = parameters;
  EXPECT_EQ(send(request).cost, 64);
  request.body = "z=17";
  EXPECT_EQ(send(request).cost, 64);
}

TEST_F(ReadingTest, AQuoteSaysWhyItRefuses) {
  EXPECT_EQ(quote("/nowhere").outcome, Outcome::no_route);
  EXPECT_EQ(quote("/static/a").price, Price{});

  const Quote flawed = quote("/tiles/31/1/2.png");
  EXPECT_EQ(flawed.outcome, Outcome::bad_request);
  EXPECT_EQ(flawed.detail, "z must be from 0 to 30.");
  EXPECT_EQ(flawed.domain, "maps");
  EXPECT_EQ(flawed.price, std::nullopt);

  const Quote dear = quote("/tiles/0/0/0@10x.png");
  EXPECT_EQ(dear.outcome, Outcome::too_expensive);
  EXPECT_EQ(dear.price->quota, 6400);
}

TEST_F(ReadingTest, AQuoteOwnsItsTextFollowsATierAndChargesNothing) {
  std::string target = "/l/roads,water/0/0/0.png";
  const Quote layered = quote(target);
  target.assign(target.size(), 'x');
  EXPECT_EQ(layered.request.layers.back(), "water");
  EXPECT_EQ(filter->quote({"GET", "/tiles/0/0/0.png", {}, {}, {}, {}, "Flat"}).price->quota, 1);
  EXPECT_EQ(send({"GET", "/tiles/18/0/0.png"}).header("X-RateLimit-Remaining"), "99999");
}

TEST_F(ReadingTest, AnyGarbledTargetGetsItsQuotedPriceOrAValidRefusal) {
  const std::vector<std::string> targets = {"/tiles/14/1/2@2x.png?v=1", "/vt?x=1&y=2&z=10",
                                            "/l/a,b/EPSG:3857:12/1/2.png", "/static/a/b?c=d"};
  const std::vector<std::string> pieces = {"%", "%2", "%00", "%ff", "\xC3", "/", "..", "?",   "&",
                                           "=", "-",  "9",   ":",   "://",  "@", ",",  "\r\n"};
  std::mt19937 random(7);
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    std::string target = targets[random() % targets.size()];
    for (int edit = 0; edit <= i % 3; ++edit) {
      const std::size_t at = random() % (target.size() + 1);
      const std::size_t replaced = random() % 2;
      target.replace(at, replaced, pieces[random() % pieces.size()]);
    }
    clock->advance(kMinute);
    const Quote quoted = quote(target);
    const Reply reply = get(target);
    refused += reply.answered ? 1 : 0;
    ASSERT_EQ(reply.answered ? reply.json()["error"] : "allowed", to_string(quoted.outcome))
        << target;
    ASSERT_EQ(reply.cost, quoted.price.value_or(Price{}).quota) << target;
  }
  EXPECT_GT(refused, 200);
  EXPECT_LT(refused, 1800);
}

}  // namespace
}  // namespace tilegate::http
