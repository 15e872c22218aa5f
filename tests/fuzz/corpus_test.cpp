// Each target's seeds, and the inputs that once broke it. A seed that is named valid-* must be
// taken for valid, or the fuzzer would not start from within its parser.

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "fuzz/files.hpp"
#include "fuzz/targets.hpp"

namespace tilegate::fuzz {
namespace {

class FuzzCorpus : public testing::TestWithParam<std::string> {};

TEST_P(FuzzCorpus, BreaksNoPromise) {
  int inputs = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(TILEGATE_TEST_DATA "/fuzz/" + GetParam())) {
    bool is_valid = false;
    EXPECT_NO_THROW(is_valid = kTargets.at(GetParam())(content_of(entry.path()))) << entry.path();
    EXPECT_TRUE(is_valid || entry.path().filename().string().rfind("valid-", 0) != 0)
        << entry.path();
    ++inputs;
  }
  EXPECT_GT(inputs, 0);
}

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  names.reserve(kTargets.size());
  for (const auto& [name, target] : kTargets) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(, FuzzCorpus, testing::ValuesIn(target_names()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace tilegate::fuzz
