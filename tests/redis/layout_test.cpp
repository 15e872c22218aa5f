// What Redis holds, as docs/reference/redis.md describes it.

#include <absl/strings/escaping.h>

#include "redis/helpers.hpp"

namespace tilegate::redis {
namespace {

class RedisLayout : public testing::Test {
 protected:
  long ttl(const std::string& key) const { return std::stol(server.call({"TTL", key})); }

  Receipt charge_at(Micros time, const Party& caller, Units cost = 1,
                    const std::string& domain = "maps") const {
    return store->charge(make_charge({time, time}, caller, cost, domain));
  }

  static constexpr long kThirteenMonths = 13 * kMeanMonth;
  RedisServer server;
  std::shared_ptr<CounterStore> store = open_bare_redis(server.url() + "&clock=caller");
};

TEST_F(RedisLayout, MonthIsAPlainIntegerHoweverLarge) {
  for (int i = 0; i < 9; ++i) try_charge(*store, consumer("acme", {}), kMaxUnits);
  EXPECT_EQ(acme_meter(server), "8000000000000000");
}

TEST_F(RedisLayout, StoredFormatIsVersionOne) {
  const Party caller = consumer("acme", {Bucket{Rate::per_second(1), 10}, {Quota{20}}});
  ASSERT_EQ(try_charge(*store, caller, 3), ChargeStatus::charged);
  std::vector<std::string> hash = server.list({"HGETALL", kAcmeKey});
  for (std::string& bytes : hash) bytes = absl::BytesToHexString(bytes);
  // A change here loses the counters that are live, and needs a new version in the keys.
  EXPECT_THAT(
      hash, testing::ElementsAre("646d1464005007f4693d1806dcdb5af4c0",
                                 "028158446a000000002549123e"
                                 "000000000000001c4000000000000000000040734326511943"
                                 "0600000000000008408058446a000000000000000000000000",
                                 absl::BytesToHexString(kJuneMeter), absl::BytesToHexString("3")));
}

TEST_F(RedisLayout, EveryKeyHasThePrefixAndExpires) {
  store = open_bare_redis(server.url() + "&prefix=maps[1]*:&anonymous_capacity=1");
  const Party tiles = channel("tiles", bucket_of(Rate::per_second(1), 9));
  for (const Party& caller : {acme(), anonymous(1, quota_of(1)), anonymous(2, quota_of(1))}) {
    ASSERT_EQ(store->charge(make_charge(mid_june(), caller, 1, "maps", tiles)).status,
              ChargeStatus::charged);
  }
  const std::vector<std::string> keys = server.list({"KEYS", "*"});
  EXPECT_THAT(
      keys, testing::UnorderedElementsAre("maps[1]*:v1:consumer:acme", "maps[1]*:v1:channel:tiles",
                                          "maps[1]*:v1:anonymous:0", "maps[1]*:v1:overflow"));
  for (const std::string& key : keys) EXPECT_GT(ttl(key), 0) << key;
  EXPECT_GT(ttl("maps[1]*:v1:consumer:acme"), kThirteenMonths);
  EXPECT_LT(ttl("maps[1]*:v1:channel:tiles"), 3600);
  EXPECT_EQ(store->admin()->usage(Month::of(2026, 6)).value().size(), 1U);
}

TEST_F(RedisLayout, LostExpiryIsRepairedAndTheNextPeriodStartsFresh) {
  ASSERT_EQ(charge_at(utc(2026, 6, 15), acme(1)).status, ChargeStatus::charged);
  ASSERT_EQ(server.call({"PERSIST", kAcmeKey}), "1");
  EXPECT_EQ(charge_at(utc(2026, 6, 30), acme(1)).status, ChargeStatus::refused);
  EXPECT_EQ(charge_at(utc(2026, 7, 1), acme(1)).status, ChargeStatus::charged);
  EXPECT_GT(ttl(kAcmeKey), kThirteenMonths);
}

TEST_F(RedisLayout, LostExpiryOfABusyConsumerIsRepairedInTheNextSecond) {
  const Party busy = consumer("acme", {Bucket{Rate::per_second(10), 10}, {Quota{100}}});
  ASSERT_EQ(charge_at(utc(2026, 6, 15), busy).status, ChargeStatus::charged);
  ASSERT_EQ(server.call({"PERSIST", kAcmeKey}), "1");
  ASSERT_EQ(charge_at(utc(2026, 6, 15) + kSecond, busy).status, ChargeStatus::charged);
  EXPECT_GT(ttl(kAcmeKey), kThirteenMonths);
}

TEST_F(RedisLayout, ShortLivedCounterNeverShortensAKeysLife) {
  const std::string key = "tilegate:v1:anonymous:0";
  store = open_bare_redis(server.url() + "&anonymous_capacity=100");
  const Party brief = anonymous(1, bucket_of(Rate::per_second(100), 100));
  const long half_a_year = 6 * kMeanMonth;
  try_charge(*store, anonymous(2, quota_of(5, PeriodUnit::year)));
  try_charge(*store, brief);
  EXPECT_GT(ttl(key), half_a_year);
  ASSERT_EQ(server.call({"PERSIST", key}), "1");
  try_charge(*store, brief);
  EXPECT_GT(ttl(key), half_a_year);
}

TEST_F(RedisLayout, BusyConsumersOldMonthsAndRulesAreDropped) {
  for (int month = 1; month <= 120; ++month) {
    const Party renamed = {Owner::consumer("acme"), quota_of(5), std::to_string(month)};
    ASSERT_EQ(charge_at(utc(2001, month, 2), renamed).status, ChargeStatus::charged);
  }
  EXPECT_LT(std::stoi(server.call({"HLEN", kAcmeKey})), 30);
  EXPECT_EQ(server.call({"HGET", kAcmeKey, "2009-11:maps"}), "1");
}

TEST_F(RedisLayout, ClockThatIsYearsAheadDeletesNoBill) {
  const Micros now = SystemClock().now().wall;
  charge_at(now, acme());
  for (int i = 0; i < 20; ++i) charge_at(now + 3000 * kDay, acme(), 1, std::to_string(i));
  EXPECT_EQ(store->admin()->usage(Calendar().month(now / kSecond)).value().size(), 1U);
}

TEST_F(RedisLayout, BucketsFollowRedisClockWhateverTheCallersSay) {
  store = open_bare_redis(server.url());
  const Party slow = consumer("acme", bucket_of(Rate::per_hour(1), 1));
  const Micros noon = mid_june().wall;
  ASSERT_EQ(charge_at(noon, slow).status, ChargeStatus::charged);
  const Receipt skewed = charge_at(noon + kDay, slow);
  ASSERT_EQ(skewed.status, ChargeStatus::refused);
  const Micros wait = wait_for(*slow.allowance.bucket, skewed.states[0].bucket, 1, noon + kDay);
  EXPECT_THAT(wait, testing::AllOf(testing::Lt(kHour), testing::Gt(50 * kMinute)));

  const Party quick = consumer("quick", bucket_of(Rate::per_second(50), 1));
  ASSERT_EQ(charge_at(noon, quick).status, ChargeStatus::charged);
  await_recovery(*store, quick);
}

TEST_F(RedisLayout, HammeringWritesOnlyThatTheCallerIsThrottled) {
  const Party visitor = anonymous(1, bucket_of(Rate::per_hour(1), 5));
  for (const Party& caller : {acme(5), visitor}) try_charge(*store, caller, 1);
  for (int i = 0; i < 50; ++i) {
    for (const Party& caller : {acme(5), visitor}) {
      ASSERT_EQ(charge_at(mid_june().wall + i * kSecond, caller, 5).status, ChargeStatus::refused);
    }
  }
  EXPECT_LE(server.statistic("cmdstat_hset:calls="), 4);
}

TEST_F(RedisLayout, HealthCountsAnonymousCountersAndALoweredCapacityIsReached) {
  store = open_bare_redis(server.url() + "&anonymous_capacity=100");
  for (int i = 0; i < 300; ++i) try_charge(*store, anonymous(i, quota_of(9)));
  const StoreHealth health = store->admin()->health().value();
  EXPECT_TRUE(health.shared);
  EXPECT_EQ(health.anonymous->used, 100U);
  EXPECT_EQ(health.anonymous->capacity, 100U);

  store = open_bare_redis(server.url() + "&anonymous_capacity=40");
  for (int i = 300; i < 400; ++i) try_charge(*store, anonymous(i, quota_of(9)));
  EXPECT_EQ(store->admin()->health().value().anonymous->used, 40U);
}

TEST_F(RedisLayout, RefundFollowsAChargeIntoTheOverflow) {
  store = open_bare_redis(server.url() + "&anonymous_capacity=1");
  try_charge(*store, anonymous(1, quota_of(1)));
  const Charge charge = make_charge(mid_june(), anonymous(2, quota_of(1)), 1);
  const Receipt receipt = store->charge(charge);
  ASSERT_TRUE(receipt.overflowed);
  store->refund(charge, receipt, {mid_june(), 1, 1, 1});
  EXPECT_EQ(try_charge(*store, anonymous(3, quota_of(1))), ChargeStatus::charged);
  EXPECT_EQ(try_charge(*store, anonymous(4, quota_of(1))), ChargeStatus::refused);
}

TEST_F(RedisLayout, UsageListsEveryConsumerOnce) {
  for (int i = 0; i < 2500; ++i) {
    store->charge_async(make_charge(mid_june(), consumer(std::to_string(i), {}), i + 1),
                        [](const Receipt&) {});
  }
  ASSERT_EQ(try_charge(*store, acme(0)), ChargeStatus::refused);  // It waits behind them.
  const std::vector<Usage> usage = store->admin()->usage(Month::of(2026, 6)).value();
  EXPECT_EQ(usage.size(), 2500U);
  for (const Usage& row : usage) EXPECT_EQ(row.used, std::stoi(row.consumer) + 1);
}

}  // namespace
}  // namespace tilegate::redis
