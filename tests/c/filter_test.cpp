#include <gmock/gmock.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "c/c_case.hpp"
#include "support/redis_server.hpp"

namespace tilegate::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Pair;

using Lines = std::vector<std::pair<int, std::string>>;

void log_to(Lines& lines, tilegate_options& options) {
  options.log_context = &lines;
  options.on_log = [](void* context, int level, const char* line) {
    static_cast<Lines*>(context)->emplace_back(level, line);
  };
}

TEST_F(CInterface, OpenNamesWhatIsWrong) {
  options.store_url = "floppy:";
  EXPECT_THAT(reopen(), HasSubstr("floppy"));
  folder.write("policy.yaml", "timezone: Atlantis");
  EXPECT_THAT(reopen(), HasSubstr("policy.yaml:1:"));
  options.policy_path = nullptr;
  EXPECT_THAT(reopen(), HasSubstr("policy_path"));
  EXPECT_EQ(tilegate_open(&options, nullptr), nullptr);
}

TEST_F(CInterface, TheLogHearsOfWarningsAndReloads) {
  Lines lines;
  log_to(lines, options);
  folder.write("policy.yaml", "security: [{name: acme}]");
  reopen();
  EXPECT_THAT(lines, Contains(Pair(TILEGATE_LOG_WARNING, HasSubstr("acme"))));

  lines.clear();
  folder.write("policy.yaml", "timezone: Atlantis\ndefault_tier: Tin");
  char* error = nullptr;
  EXPECT_FALSE(tilegate_reload(filter, &error));
  EXPECT_THAT(take(error), HasSubstr("Atlantis"));
  EXPECT_THAT(lines, testing::UnorderedElementsAre(
                         Pair(TILEGATE_LOG_ERROR, HasSubstr("Atlantis")),
                         Pair(TILEGATE_LOG_ERROR, HasSubstr("Tin")),
                         Pair(TILEGATE_LOG_ERROR, "The old policy stays in force")));

  folder.write("policy.yaml", kCPolicy);
  EXPECT_TRUE(tilegate_reload(filter, &error));
  EXPECT_EQ(error, nullptr);
  EXPECT_THAT(lines.back(), Pair(TILEGATE_LOG_INFO, "Reloaded the policy"));
  EXPECT_STREQ(facts_of(admit()).tier, "Gold");
}

TEST_F(CInterface, FiltersThatNameOneMetricsFileCountTogether) {
  reopen();
  char* error = nullptr;
  EXPECT_EQ(tilegate_metrics(filter, &error), nullptr);
  EXPECT_THAT(take(error), HasSubstr("without metrics"));

  const std::string file = folder.path("metrics");
  options.metrics_file = file.c_str();
  for (int i = 0; i < 2; ++i) {
    reopen();
    EXPECT_EQ(status(), 200);
  }
  EXPECT_THAT(take(tilegate_metrics(filter, nullptr)),
              testing::ContainsRegex("tilegate_decisions_total[^ ]* 2\n"));
}

TEST_F(CInterface, WithoutThreadsUpkeepAuditsAndWatches) {
  const std::string audit = folder.path("audit");
  options.audit_folder = audit.c_str();
  options.flags = TILEGATE_OPEN_NO_THREADS | TILEGATE_OPEN_WATCH_POLICY;
  options.max_target_size = 10;
  request.consumer = {};
  EXPECT_EQ(status(), 414);
  EXPECT_FALSE(std::filesystem::exists(audit + "/anonymous"));
  tilegate_upkeep(filter);
  EXPECT_TRUE(std::filesystem::exists(audit + "/anonymous"));

  const std::string version = facts_of(admit()).policy_version;
  folder.write("policy.yaml", "anonymous: {limit: 1, limit_unit: day}");
  testing_support::wait_until("the policy is reloaded", [&] {
    tilegate_upkeep(filter);
    return facts_of(admit()).policy_version != version;
  });
}

TEST_F(CInterface, ABadPolicyMayFallBackToTheLastGoodOne) {
  const std::string audit = folder.path("audit");
  options.audit_folder = audit.c_str();
  reopen();
  folder.write("policy.yaml", "timezone: Atlantis");
  EXPECT_THAT(reopen(), HasSubstr("Atlantis"));
  options.flags = TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY;
  ASSERT_EQ(reopen(), "(null)");
  EXPECT_STREQ(facts_of(admit()).tier, "Gold");
}

TEST_F(CInterface, CheckingTheStoreFindsAWrongPasswordAndDoesNotShowIt) {
  reopen();
  EXPECT_TRUE(tilegate_check_store(filter, nullptr));

  using testing_support::RedisServer;
  const RedisServer redis("requirepass right\nmaxmemory 1gb", RedisServer::Kind::server, "right");
  const auto check = [&](const char* password) {
    const std::string url = fmt::format("redis://:{}@{}?deadline=30s", password, redis.address());
    options.store_url = url.c_str();
    reopen();
    char* error = nullptr;
    const bool sound = tilegate_check_store(filter, &error);
    EXPECT_EQ(sound, error == nullptr);
    return take(error);
  };
  EXPECT_THAT(check("hunter2"), AllOf(HasSubstr("password"), Not(HasSubstr("hunter2"))));
  EXPECT_EQ(check("right"), "(null)");
  redis.must({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  EXPECT_THAT(check("right"), HasSubstr("allkeys-lru"));
}

}  // namespace
}  // namespace tilegate::test
