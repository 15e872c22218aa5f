#include "policy/write.hpp"
#include "policy_file/loaded.hpp"

namespace tilegate {
namespace {

std::string located(const std::string& keys) { return "cost: {by_location: {" + keys + "}}"; }

TEST(PolicyLocation, IsWrittenBackAndIsPartOfTheVersion) {
  const auto version = [](const std::string& weight, const std::string& fixed) {
    const Loaded loaded = Loaded::from_text(
        "cost: {fixed: " + fixed + ", layers: {a: {fixed: 1, by_location: {extent: [0, 0, 1, 1], " +
        "weights: [[1, " + weight + "]]}}}}");
    EXPECT_EQ(
        Loaded::from_text(policy_file::write_policy(loaded.valid().definition())).valid().version(),
        loaded.valid().version());
    return std::string(loaded.valid().version());
  };
  EXPECT_EQ(version("2", "3"), version("2.0", "'3'"));
  EXPECT_NE(version("2", "3"), version("2.5", "3"));
  EXPECT_NE(version("2", "3"), version("2", "4"));
}

TEST(PolicyLocation, NamesWhatIsWrong) {
  using Cases = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [keys, message] :
       Cases{{"weights: [[1]]", "does not have four numbers"},
             {"extent: [0, 0, 1, 1]", "has 0 x 0 weights"},
             {"extent: [0, 0, 1, 1], weights: [1, 2]", "give a list of rows"},
             {"extent: [0, 0, 1, 1], weights: [[1, 2], [3]]", "wrong weights in row 2"},
             {"extent: [0, 0, 1, 1], weights: [[-1]]", "`weights` is '-1'"},
             {"extent: [1, 0, 0, 1], weights: [[1]]", "with west below east"},
             {"extent: [0, 0, 9e5, 9e5], weights: [[1]]", "in the units of its `crs`"},
             {"extent: [0, 0, 1, 1], weights: [[1]], crs: mercator", "is no code"}}) {
    EXPECT_TRUE(says(Loaded::from_text(located(keys)).errors, {message})) << keys;
  }
}

}  // namespace
}  // namespace tilegate
