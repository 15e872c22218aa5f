// Includes, and the limits on what a policy may hold.

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "policy_file/loaded.hpp"

namespace tilegate {
namespace {

class PolicyFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = std::filesystem::path(directory_) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
    return path.string();
  }

 private:
  std::string directory_ = testing::TempDir() + "tilegate-policy-XXXXXX";
};

TEST_F(PolicyFiles, JoinListsAndReadASharedIncludeOnce) {
  write("tiers.yaml", "quota_tier: [{name: T, rate: 1, burst: 1}]\ndefault_tier: T");
  write("teams/a.yaml", "include: [../tiers.yaml, empty.yaml]\nsecurity: [{name: a}]");
  write("teams/empty.yaml", "");
  write("teams/b.json", R"({"include": "../tiers.yaml", "security": [{"name": "b"}]})");
  const Loaded loaded = Loaded::from_file(
      write("main.yaml", "include: [teams/a.yaml, teams/b.json]\nsecurity: [{name: own}]"));
  std::vector<std::string> names;
  for (const Consumer& each : loaded.valid().definition().consumers) names.push_back(each.name);
  EXPECT_EQ(names, (std::vector<std::string>{"own", "a", "b"}));
  EXPECT_EQ(loaded.valid().definition().default_tier.value, "T");
}

TEST_F(PolicyFiles, RefuseASettingGivenTwice) {
  write("more.yaml", "\ntimezone: UTC");
  const std::string main = write("main.yaml", "include: more.yaml\n\ntimezone: UTC");
  EXPECT_TRUE(says(Loaded::from_file(main).errors,
                   {"more.yaml:2:1: error: `timezone` is given twice, first at " + main + ":3"}));
}

TEST_F(PolicyFiles, RefuseACycle) {
  write("b.yaml", "include: ./a.yaml");
  EXPECT_TRUE(says(Loaded::from_file(write("a.yaml", "include: b.yaml")).errors,
                   {"b.yaml:1:10: error: including"}));
}

TEST_F(PolicyFiles, ReportAMissingFileAndNotWhatItWouldHaveDefined) {
  const std::string main =
      write("main.yaml", "include: [gone.yaml, .]\ndefault_tier: T\nunmatched: x");
  EXPECT_TRUE(
      says(Loaded::from_file(main).errors, {"No such file", "Is a directory", "`unmatched`"}));
  EXPECT_TRUE(
      says(Loaded::from_file(main + ".absent").errors, {"main.yaml.absent': No such file"}));
}

TEST_F(PolicyFiles, DoNotEchoAStoreUrlGivenInPlaceOfThePath) {
  const std::string message(load_policy("redis://:sesame@cache").status().message());
  EXPECT_NE(message.find("is a URL"), std::string::npos) << message;
  EXPECT_EQ(message.find("sesame"), std::string::npos) << message;
}

TEST_F(PolicyFiles, LimitTheDepthOfIncludes) {
  for (int i = 1; i <= 16; ++i) write(std::to_string(i), fmt::format("include: '{}'", i + 1));
  write("17", "timezone: UTC");
  EXPECT_TRUE(says(Loaded::from_file(write("0", "include: '2'")).errors, {}));
  EXPECT_TRUE(says(Loaded::from_file(write("0", "include: '1'")).errors, {"more than 16 deep"}));
}

TEST_F(PolicyFiles, LimitTheirSize) {
  const std::string path = write("huge.yaml", "");
  std::filesystem::resize_file(path, (64 << 20) + 1);
  EXPECT_TRUE(says(Loaded::from_file(path).errors, {"larger than 64 MiB"}));
}

TEST(PolicyLimits, OnNesting) {
  const auto nested = [](std::size_t depth) {
    return "x-a: " + std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(says(Loaded::from_text(nested(31)).errors, {}));
  EXPECT_TRUE(says(Loaded::from_text(nested(32)).errors, {"more than 32 deep"}));
  EXPECT_TRUE(says(Loaded::from_text(nested(10'000)).errors, {"more than 32 deep"}));
}

TEST(PolicyLimits, OnWhatAliasesStandFor) {
  std::string text = "x-0: &a0 x\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("x-{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_TRUE(says(Loaded::from_text(text).errors, {"more than 10000000 values"}));
}

TEST(PolicyLimits, EndAParseThatMakesNoProgress) {
  EXPECT_TRUE(says(Loaded::from_text(",").errors, {"not valid YAML"}));
}

// Anything quadratic would run past the test's time limit.
TEST(PolicyLimits, LeaveRoomForManyConsumers) {
  constexpr std::size_t kConsumers = 100'000;
  std::string text = tier_with("rate: 1, burst: 1") + "security:\n";
  std::string group = "groups:\n- name: g\n  quota_tier: T\n  members:\n";
  for (std::size_t i = 0; i < kConsumers; ++i) {
    text += fmt::format("- name: c{}\n", i);
    group += fmt::format("  - c{}\n", i);
  }
  EXPECT_EQ(Loaded::from_text(text + group).valid().definition().consumers.size(), kConsumers);
}

TEST(PolicyLoading, LetsTheHostAmendWhatWasRead) {
  LoadOptions options;
  options.amend = [](PolicyDefinition& policy) { policy.tiers.push_back({"Added"}); };
  EXPECT_FALSE(parse_policy("default_tier: Added").ok());
  EXPECT_TRUE(parse_policy("default_tier: Added", options).ok());
}

}  // namespace
}  // namespace tilegate
