// Each target's seeds, and the inputs that once broke it.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>

#include "fuzz/targets.hpp"

namespace tilegate::fuzz {
namespace {

class FuzzCorpus : public testing::TestWithParam<std::string> {};

TEST_P(FuzzCorpus, BreaksNoPromise) {
  int inputs = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(TILEGATE_TEST_DATA "/fuzz/" + GetParam())) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string input(std::istreambuf_iterator<char>(file), {});
    EXPECT_NO_THROW(kTargets.at(GetParam())(input)) << entry.path();
    ++inputs;
  }
  EXPECT_GT(inputs, 0);
}

INSTANTIATE_TEST_SUITE_P(, FuzzCorpus,
                         testing::Values("policy", "request", "address", "client", "log",
                                         "store_file"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace tilegate::fuzz
