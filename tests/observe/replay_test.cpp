// `tilegate replay` on refusals that rest on what only a host can pass.

#include <fmt/format.h>

#include <array>
#include <cstdio>

#include "observe/operated.hpp"

namespace tilegate::test {
namespace {

constexpr const char* kReplayedTrace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

class SevenEach final : public CostModel {
 public:
  Estimate estimate(const MapRequest& /*request*/) const noexcept override { return {{7, 7}}; }
};

class ReplayTest : public Operated {
 protected:
  ReplayTest() { options.audit = {audit}; }

  void admit(Caller caller, const MapRequest& request = Tile{14}) {
    caller.traceparent = kReplayedTrace;
    filter->gate().admit(caller, "map", request);
    clock->advance(1);
  }

  /// The `replayed` of each refusal.
  std::vector<Json> replay() {
    filter.reset();
    const std::string command = fmt::format("'{}' replay --json --audit '{}' {}", TILEGATE_CLI,
                                            audit.string(), kReplayedTrace);
    std::FILE* const output = popen(command.c_str(), "r");
    std::vector<Json> verdicts;
    std::array<char, 8192> line{};
    while (std::fgets(line.data(), line.size(), output) != nullptr) {
      verdicts.push_back(Json::parse(line.data()).at("replayed"));
    }
    EXPECT_EQ(pclose(output), 0);
    return verdicts;
  }
};

TEST_F(ReplayTest, TakesThePriceOfAHostsOwnModelFromTheRecord) {
  options.load.amend = [](PolicyDefinition& policy) {
    policy.domains[0].settings.cost_model = std::make_shared<SevenEach>();
  };
  open("security: [{name: acme, rate_limiting: {rate: 1, burst: 10}}]");
  admit({"acme"});
  admit({"acme"});
  EXPECT_EQ(replay().at(0),
            Json::parse(R"({"outcome": "rate_limited", "enforced": true, "rule": "default/all-day",
    "cost": 7, "retry_after": 4, "priced_again": false, "agrees": true})"));
}

TEST_F(ReplayTest, UsesTheTierThatTheHostPassedAndTheHourOfTheRefusal) {
  open(R"(timezone: Asia/Tokyo
quota_tier:
  - name: Night
    rules: {time_range: [{time_from: "20:00", time_to: "22:00", limit: 0, limit_unit: day}]})");
  admit({"unlisted", {}, "Night"});
  const Json verdict = replay().at(0);
  EXPECT_EQ(verdict["rule"], "default/20:00-22:00");
  EXPECT_EQ(verdict["retry_after"], 3 * 3600);
}

TEST_F(ReplayTest, KeepsEachSessionsPlaceInARollout) {
  open("enforce_percent: 50\nanonymous: {limit: 0, limit_unit: day}");
  for (int i = 0; i < 20; ++i) admit({"", {}, "", std::to_string(i)});
  std::array<int, 2> by_enforcement{};
  for (const Json& verdict : replay()) ++by_enforcement.at(verdict["enforced"] == true ? 1 : 0);
  EXPECT_THAT(by_enforcement, ::testing::Each(::testing::Gt(0)));
}

TEST_F(ReplayTest, DecidesOnARequestThatWasTooLargeToRecord) {
  open("security: [{name: acme, rate_limiting: {rate: 1, burst: 10}}]");
  std::vector<std::string> names(1000);
  MapRequest request = Tile{14};
  for (std::string& name : names) {
    request.layers.emplace_back(name = std::to_string(request.layers.size()));
  }
  admit({"acme"}, request);
  const Json verdict = replay().at(0);
  EXPECT_EQ(verdict["outcome"], "too_expensive");
  EXPECT_EQ(verdict["cost"], 4000);
  EXPECT_FALSE(records("tenants/acme").at(0).contains("request"));
}

}  // namespace
}  // namespace tilegate::test
