// docs/extending.md: its cost model prices, and its store passes the conformance suite.

#include <algorithm>

#include "own_store/map_store.hpp"
#include "support/temp_dir.hpp"
#include "tilegate/http/filter.hpp"

// clang-format off
#include "snippets/extending_1.inc"
#include "snippets/extending_4.inc"
// clang-format on

namespace {

class OwnParts : public testing::Test {
 protected:
  OwnParts() {
    folder_.write("policy.yaml", R"(
      anonymous: {limit: 3, limit_unit: year}
      domains: [{name: maps, channels: [{name: tiles, url_path: "/{layers}/{z}/{x}/{y}"}]}])");
    std::filesystem::current_path(folder_.path(""));
  }

  static void fail(const absl::Status& status) { ADD_FAILURE() << status; }

 private:
  tilegate::test::TempDir folder_;
};

TEST_F(OwnParts, CostModelPricesTheFiltersRequests) {
#include "snippets/extending_2.inc"
  ASSERT_TRUE(filter.ok()) << filter.status();
  EXPECT_EQ(filter->admit({"GET", "/roads/18/0/0"}).decision().price().quota, 1);
  EXPECT_EQ(filter->admit({"GET", "/terrain/18/0/0"}).decision().price().quota, 2);
}

TEST_F(OwnParts, StoreCountsTheFiltersRequests) {
#include "snippets/extending_3.inc"
  EXPECT_EQ(filter.admit({"GET", "/roads/16/0/0"}).status(), 200);
  EXPECT_EQ(filter.admit({"GET", "/roads/16/0/0"}).status(), 429);
}

}  // namespace
