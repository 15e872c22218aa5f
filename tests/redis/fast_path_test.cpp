// The script's fast path, for a consumer with a bucket and one quota, where it has to give up.

#include "redis/helpers.hpp"

namespace tilegate::redis {
namespace {

Party acme_with(Quota quota) {
  return consumer("acme", {Bucket{Rate::per_second(1000), 1000}, {quota}});
}

class RedisFastPath : public testing::Test {
 protected:
  Receipt charge_at(Micros time, const Party& caller, Units cost) const {
    return store->charge(make_charge({time, time}, caller, cost));
  }

  /// Only the general path asks for several fields.
  long long_ways() const { return server.statistic("cmdstat_hmget:calls="); }

  const Micros noon = mid_june().wall;
  const Party monthly = acme_with({100});
  RedisServer server;
  std::shared_ptr<CounterStore> store = open_bare_redis(server.url() + "&clock=caller");
};

TEST_F(RedisFastPath, KeepsTheCountOfAQuotaThatTheRuleHasDropped) {
  const Party daily = acme_with({100, PeriodUnit::day});
  charge_at(noon, daily, 7);
  for (int i = 0; i < 5; ++i) charge_at(noon, monthly, 2);
  EXPECT_EQ(long_ways(), 2);
  EXPECT_EQ(charge_at(noon, daily, 1).states[0].quotas[0].used, 8);
  EXPECT_EQ(charge_at(noon, monthly, 1).states[0].quotas[0].used, 11);
  EXPECT_EQ(acme_meter(server), "19");
}

TEST_F(RedisFastPath, LeavesANewMonthsMeterToTheGeneralPathAndBillsOnce) {
  const Party yearly = acme_with({100, PeriodUnit::year});
  charge_at(utc(2026, 6, 1) - kSecond, yearly, 7);
  ASSERT_EQ(server.call({"EXPIRE", kAcmeKey, "99999999"}), "1");
  EXPECT_EQ(charge_at(utc(2026, 6, 1), yearly, 3).states[0].quotas[0].used, 10);
  EXPECT_EQ(server.statistic("cmdstat_hincrby:calls="), 2);
  EXPECT_EQ(server.statistic("cmdstat_hrandfield:calls="), 2);  // Each new meter swept the hash.
  EXPECT_EQ(acme_meter(server), "3");
}

TEST_F(RedisFastPath, StopsAMeterAtItsLargest) {
  charge_at(noon, monthly, 1);
  server.call({"HSET", kAcmeKey, kJuneMeter, std::to_string(kMaxTotal - 1)});
  EXPECT_EQ(charge_at(noon, monthly, 5).states[0].quotas[0].used, 6);
  EXPECT_EQ(acme_meter(server), std::to_string(kMaxTotal));
}

TEST_F(RedisFastPath, BillsNothingWhenItMayNotWriteTheCounters) {
  charge_at(noon, monthly, 1);
  server.must({"ACL", "SETUSER", "default", "-hset"});
  EXPECT_EQ(charge_at(noon, monthly, 5).status, ChargeStatus::unavailable);
  EXPECT_EQ(acme_meter(server), "1");
}

TEST_F(RedisFastPath, ChargesNothingToAMeterThatIsNoNumber) {
  charge_at(noon, monthly, 1);
  server.call({"HSET", kAcmeKey, kJuneMeter, "paid"});
  EXPECT_EQ(charge_at(noon, monthly, 5).status, ChargeStatus::unavailable);
  server.call({"HSET", kAcmeKey, kJuneMeter, "1"});
  EXPECT_EQ(charge_at(noon, monthly, 1).states[0].quotas[0].used, 2);
}

}  // namespace
}  // namespace tilegate::redis
