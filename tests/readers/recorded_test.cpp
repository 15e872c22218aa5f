// Requests of real clients, from tests/data/requests.jsonl.

#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "tilegate/http/filter.hpp"
#ifdef TILEGATE_WITH_GDAL
#include "tilegate/gdal.hpp"
#endif

namespace tilegate::test {
namespace {

using Json = nlohmann::json;

/// In the file's terms. Those that don't apply are there too.
Json fields_of(const MapRequest& request) {
  Json fields = {{"kind", to_string(request.kind)}, {"layers", request.layers.size()},
                 {"width", request.width},          {"height", request.height},
                 {"crs", request.region.crs},       {"count", request.count.value_or(-1)}};
  if (request.kind == RequestKind::tile || request.names_a_tile) {
    fields.update({{"z", request.tile.z}, {"x", request.tile.x}, {"y", request.tile.y}});
  }
  return fields;
}

void expect_bounds(const std::optional<GeoBox>& found, const Json& expected, bool has_resolver) {
  const std::string crs = expected.value("crs", "CRS:84");
  const bool is_built_in = crs == "CRS:84" || crs == "EPSG:4326" || crs == "EPSG:3857";
  ASSERT_EQ(found.has_value(), is_built_in || has_resolver);
  if (!found) return;
  const double tolerance = is_built_in ? 1e-6 : 1e-4;
  const std::vector<double> wanted = expected.at("bbox_wgs84");
  EXPECT_NEAR(found->west, wanted.at(0), tolerance);
  EXPECT_NEAR(found->south, wanted.at(1), tolerance);
  EXPECT_NEAR(found->east, wanted.at(2), tolerance);
  EXPECT_NEAR(found->north, wanted.at(3), tolerance);
}

/// Checks every line, and returns the cost of each.
std::vector<Units> read_recorded(const http::FilterOptions& options) {
  const auto filter =
      http::Filter::open(TILEGATE_TEST_DATA "/requests-policy.yaml", "memory:", options);
  EXPECT_TRUE(filter.ok()) << filter.status();
  std::vector<Units> costs;
  std::ifstream file(TILEGATE_TEST_DATA "/requests.jsonl");
  for (std::string text; filter.ok() && std::getline(file, text);) {
    const Json line = Json::parse(text);
    const std::string target = line.at("target");
    const std::string method = line.at("method");
    const std::string body = line.value("body", "");
    const std::string type = line.value("headers", Json::object()).value("content-type", "");
    SCOPED_TRACE("line " + std::to_string(costs.size() + 1) + ": " + target);
    std::vector<http::Field> headers;
    if (!type.empty()) headers.push_back({"content-type", type});

    const http::Quote quote = filter->quote({method, target, headers, body});
    EXPECT_EQ(quote.outcome, Outcome::allowed) << quote.detail;
    EXPECT_FALSE(quote.request.unknown);
    costs.push_back(quote.price.value_or(Price{}).quota);
    const Json& expected = line.at("expect");
    Json fields = fields_of(quote.request);
    for (const auto& field : expected.items()) {
      if (field.key() == "bbox_wgs84") {
        expect_bounds(quote.request.region.bounds, expected, options.crs_resolver != nullptr);
      } else {
        EXPECT_EQ(fields[field.key()].dump(), field.value().dump()) << field.key();
      }
    }
    if (!expected.contains("bbox_wgs84")) {
      EXPECT_FALSE(quote.request.region.bounds);
    }
  }
  EXPECT_EQ(costs.size(), 105U);
  return costs;
}

TEST(RecordedRequests, AreReadAsTheySay) { read_recorded({}); }

#ifdef TILEGATE_WITH_GDAL
TEST(RecordedRequests, ArePlacedExactlyByGdalAndCostNoMoreForIt) {
  http::FilterOptions options;
  options.crs_resolver = gdal::make_crs_resolver();
  const std::vector<Units> exact = read_recorded(options);
  const std::vector<Units> guessed = read_recorded({});
  for (std::size_t i = 0; i < exact.size(); ++i) {
    EXPECT_LE(exact[i], guessed.at(i)) << "line " << i + 1;
  }
}
#endif

}  // namespace
}  // namespace tilegate::test
