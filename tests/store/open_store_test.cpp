#include "tilegate/store/open_store.hpp"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

namespace tilegate {
namespace {

TEST(OpenStore, MemoryIsTheDefault) {
  for (const char* url : {"", "memory:", "memory://", " Memory:\r\n"}) {
    const auto store = open_store(url);
    ASSERT_TRUE(store.ok()) << url << ": " << store.status();
    EXPECT_FALSE((*store)->admin()->health()->shared);
  }
}

TEST(OpenStore, MemoryTakesItsCapacities) {
  const auto store = open_store("memory:?capacity=1_00&anonymous_capacity=2e1");
  ASSERT_TRUE(store.ok()) << store.status();
  const auto health = (*store)->admin()->health();
  EXPECT_EQ(health->named->capacity, 100U);
  EXPECT_EQ(health->anonymous->capacity, 20U);
}

TEST(OpenStore, BadUrlNamesItsFault) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"/var/lib/counters", "must begin with a scheme"},
      {"memcached://127.0.0.1", "there is no store memcached:"},
      {"memory:big", "takes only options"},
      {"memory:?size=5", "no option \"size\"; it has pools, capacity, anonymous_capacity"},
      {"memory:?capacity", "capacity needs a value"},
      {"memory:?capacity=5&capacity=6", "capacity is given twice"},
      {"memory:?capacity=0", "capacity must be a whole number from 1 to 16000000"},
      {"memory:?capacity=1.5", "must be a whole number"},
      {"memory:?capacity=nan", "must be a whole number"},
      {"memory:?capacity=1e30", "must be a whole number"},
      {"memory:?capacity=5%", "two hex digits"},
  };
  for (const auto& [url, fault] : cases) {
    EXPECT_THAT(open_store(url).status().ToString(), testing::HasSubstr(fault)) << url;
  }
}

TEST(OpenStore, ProgramWithoutRedisSaysWhatToLink) {
  EXPECT_THAT(open_store("redis+unix:/nonexistent").status().ToString(),
              testing::HasSubstr("link it with tilegate::redis"));
}

}  // namespace
}  // namespace tilegate
