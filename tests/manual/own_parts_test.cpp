// The guides' own prices apply, and their own store passes the conformance suite.

#include <filesystem>
#include <stdexcept>

#include "own_store/map_store.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/http/filter.hpp"

// clang-format off
#include "snippets/own-prices_2.inc"
#include "snippets/own-store_2.inc"
// clang-format on

namespace {

class OwnParts : public testing::Test {
 protected:
  OwnParts() {
    folder_.write("policy.yaml", R"(
      cost: {layers: {roads: {factor: 1}, "*": {factor: 5}}}
      anonymous: {limit: 3, limit_unit: year}
      domains: [{name: maps, channels: [{name: tiles, url_path: "/{layers}/{z}/{x}/{y}"}]}])");
    std::filesystem::current_path(folder_.path(""));
  }

  static tilegate::Units price_of(const tilegate::http::Filter& filter, std::string_view target) {
    return filter.admit({"GET", target}).decision().price().quota;
  }

  static tilegate::http::Filter filter_with(const tilegate::DomainSettings& defaults) {
    tilegate::http::FilterOptions options;
    options.load.amend = [=](tilegate::PolicyDefinition& policy) { policy.defaults = defaults; };
    return tilegate::http::Filter::open("policy.yaml", "memory:", options).value();
  }

 private:
  tilegate::test::TempDir folder_;
};

TEST_F(OwnParts, SurchargeComesOnTopOfThePolicysPricesUnderAnySpelling) {
#include "snippets/own-prices_1.inc"
  ASSERT_TRUE(filter.ok()) << filter.status();
  EXPECT_EQ(price_of(*filter, "/roads/18/0/0"), 1);
  EXPECT_EQ(price_of(*filter, "/water/18/0/0"), 5);
  for (const char* tile : {"/terrain/18/0/0", "/TERRAIN/18/0/0", "/ms:terrain/18/0/0"}) {
    EXPECT_EQ(price_of(*filter, tile), 10) << tile;
  }
  EXPECT_EQ(price_of(*filter, "/all/18/0/0"), 10);
}

TEST_F(OwnParts, SurchargeThatThrowsRefuses) {
  tilegate::DomainSettings defaults;
  defaults.adjust_estimate = [](const auto&, auto&) { throw std::runtime_error("no price"); };
  EXPECT_EQ(filter_with(defaults).admit({"GET", "/roads/18/0/0"}).status(), 422);
}

TEST_F(OwnParts, CostModelTakesThePlaceOfTheFormulas) {
  tilegate::DomainSettings defaults;
  defaults.cost_model = std::make_shared<MegapixelCost>();
  EXPECT_EQ(price_of(filter_with(defaults), "/roads/3/0/0"), 1);
}

TEST_F(OwnParts, StoreKeepsItsCountsThroughAReload) {
#include "snippets/own-store_1.inc"
  ASSERT_TRUE(filter.ok()) << filter.status();
  EXPECT_EQ(filter->admit({"GET", "/roads/16/0/0"}).status(), 200);
  ASSERT_TRUE(filter->reload().ok());
  EXPECT_EQ(filter->admit({"GET", "/roads/16/0/0"}).status(), 429);
}

}  // namespace
