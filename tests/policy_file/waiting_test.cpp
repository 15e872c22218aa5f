#include "policy/write.hpp"
#include "policy_file/loaded.hpp"

namespace tilegate {
namespace {

constexpr const char* kPooledPolicy = R"(
max_wait: 20s
pools: [{name: r, slots: 8, reserve: 1, max_wait: 1m, max_queue: 9, max_hold: 2h, long_job: 50ms}]
quota_tier: [{name: T, share: 4, max_concurrent: 6, max_wait: 0}]
anonymous: {quota_tier: T, share: 0.5}
domains: [{name: d, pool: r, channels: [{name: c, url_path: /a, pool: none}]}]
)";

TEST(PolicyWaiting, ReadsEveryKeyAndWritesItBack) {
  const Loaded loaded = Loaded::from_text(kPooledPolicy);
  EXPECT_TRUE(says(loaded.warnings, {}));
  const PolicyDefinition& policy = loaded.valid().definition();
  const Pool& pool = policy.pools.at(0);
  EXPECT_EQ(std::tie(pool.slots, pool.reserve, pool.max_wait, pool.max_queue, pool.max_hold,
                     pool.long_job),
            std::tuple(8, std::optional(1), kMinute, 9, 2 * kHour, 50'000));
  EXPECT_EQ(policy.tiers.at(0).queueing.max_wait, 0);
  EXPECT_EQ(policy.anonymous.queueing.share, 0.5);
  EXPECT_EQ(Loaded::from_text(policy_file::write_policy(policy)).valid().version(),
            loaded.valid().version());
}

TEST(PolicyWaiting, ADurationMayBeSpelledAsPeopleDo) {
  for (const std::string spelling : {"90s", "1m30s", "1.5 min", "90 Seconds", "'90000ms'"}) {
    EXPECT_EQ(Loaded::from_text("max_wait: " + spelling).valid().definition().defaults.max_wait,
              90 * kSecond)
        << spelling;
  }
}

TEST(PolicyWaiting, NamesWhatIsWrong) {
  using Cases = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [text, message] :
       Cases{{"max_wait: 20", "p:1:11: error: `max_wait` is '20', which is not a duration"},
             {"max_wait: 2h", "up to 3600 s"},
             {"pools: [{name: r}]", "a pool has no `slots`"},
             {"pools: [{name: r, slots: 2, reserve: 2}]", "`reserve` is 2"},
             {"pools: [{name: none, slots: 2}]", "stands for no pool"},
             {"pools: [{name: r, slots: 2, share: 2}]", "put it in a tier"},
             {"pool: r", "p:1:7: error: unknown pool 'r'"},
             {"security: [{name: a, max_concurrent: 2}]", "put it in the tier"}}) {
    EXPECT_TRUE(says(Loaded::from_text(text).errors, {message})) << text;
  }
}

TEST(PolicyWaiting, WarnsOfSettingsWithoutEffect) {
  EXPECT_TRUE(says(Loaded::from_text("pools: [{name: r, slots: 2}]").warnings,
                   {"no request uses pool 'r'"}));
  EXPECT_TRUE(says(Loaded::from_text(tier_with("share: 2")).warnings, {"without a pool"}));
}

}  // namespace
}  // namespace tilegate
