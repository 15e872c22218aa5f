// A service with a loop of its own, which holds an admission while it admits others.

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>

#include "support/temp_dir.hpp"
#include "tilegate/mapserver.hpp"

namespace tilegate::mapserver {
namespace {

class RefundCounter final : public Observer {
 public:
  void on_refund(const Decision& /*decision*/, Price price) noexcept override {
    units += price.quota;
  }
  void on_policy(const Policy& /*policy*/) noexcept override { ++policies; }

  Units units = 0;
  int policies = 0;
};

class HeldAdmissionTest : public ::testing::Test {
 protected:
  static void SetUpTestSuite() { ASSERT_EQ(msSetup(), MS_SUCCESS); }
  static void TearDownTestSuite() { msCleanup(); }

  void SetUp() override {
    const std::string settings = "CONFIG ENV MS_MAP_PATTERN \".*\" END END";
    config.reset(msLoadConfig(folder.write("mapserver.conf", settings).c_str()));
    ASSERT_TRUE(config);
    Options options;
    options.filter.gate = {clock, {refunds}};
    options.filter.start_threads = false;
    auto opened = Gatekeeper::open(write_policy(1000), "memory:", *config, options);
    ASSERT_TRUE(opened.ok()) << opened.status();
    gatekeeper = *std::move(opened);
    held = admit("first");
    ASSERT_EQ(used(), 1);
  }

  std::string write_policy(int limit) const {
    return folder.write("policy.yaml",
                        "security: [{name: acme, rate_limiting: {limit_unit: year, limit: " +
                            std::to_string(limit) +
                            "}}]\ndomains: [{name: map, cost: {metadata: 1}, channels: [{name: "
                            "ows, url_path: /ows, protocol: ows}]}]");
  }

  http::Admission admit(const std::string& map) {
    const std::string path = folder.write(map + ".map", "MAP NAME \"atlas\" END");
    const std::unique_ptr<cgiRequestObj, void (*)(cgiRequestObj*)> parsed(msAllocCgiObj(),
                                                                          msFreeCgiObj);
    for (const auto& [name, value] : {http::Field{"map", path}, http::Field{"SERVICE", "WMS"},
                                      http::Field{"REQUEST", "GetCapabilities"}}) {
      parsed->ParamNames[parsed->NumParams] = msStrdup(std::string(name).c_str());
      parsed->ParamValues[parsed->NumParams++] = msStrdup(std::string(value).c_str());
    }
    return gatekeeper->admit(*parsed, {"GET", "/ows", {}, {}, {}, "acme"});
  }

  Units used() { return gatekeeper->filter().gate().balance({"acme"}, "map").balances()[0].used; }

  void expect_refund() {
    const Units before = used();
    held->settle({500});
    EXPECT_EQ(used(), before - 1);
    EXPECT_EQ(refunds->units, 1);
  }

  test::TempDir folder;
  const std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(kDay);
  const std::shared_ptr<RefundCounter> refunds = std::make_shared<RefundCounter>();
  std::unique_ptr<configObj, void (*)(configObj*)> config{nullptr, msFreeConfig};
  std::optional<Gatekeeper> gatekeeper;
  std::optional<http::Admission> held;
};

TEST_F(HeldAdmissionTest, IsRefundedAfterThePolicyIsReloaded) {
  write_policy(2000);
  ASSERT_TRUE(gatekeeper->filter().reload().ok());
  admit("second");
  expect_refund();
  EXPECT_EQ(refunds->policies, 2);  // A mapfile's policy is not announced.
}

TEST_F(HeldAdmissionTest, IsRefundedAfterItsMapfileIsReadAgain) {
  clock->advance(2 * kMinute);
  admit("first");
  expect_refund();
}

TEST_F(HeldAdmissionTest, IsRefundedAfterOtherMapfilesHaveDisplacedItsOwn) {
  for (int i = 0; i < 64; ++i) {
    clock->advance(1);
    admit(std::to_string(i));
  }
  expect_refund();
}

TEST_F(HeldAdmissionTest, MayOutliveTheGatekeeper) {
  gatekeeper.reset();
  held->settle({500});
  EXPECT_EQ(refunds->units, 0);
}

}  // namespace
}  // namespace tilegate::mapserver
