#pragma once

// Charges that may wait for their buckets.

#include <vector>

#include "tilegate/store/conformance/fixture.hpp"

// NOLINTBEGIN(misc-definitions-in-headers): one file of a program includes the cases.
namespace tilegate::conformance {

/// Charges with a `max_wait` of ten seconds. A store that does not reserve must refuse each one
/// that would have to wait, and the case then ends there.
class Reservations {
 public:
  Reservations(CounterStore& store, const Subject& subject) : store_(store), subject_(subject) {}

  /// Returns whether the case can go on.
  bool expect_wait(Charge charge, Micros wait) {
    charge.max_wait = 10 * kSecond;
    const Receipt receipt = store_.charge(charge);
    if (!subject_.reserves && wait > 0 && receipt.status == ChargeStatus::refused) return false;
    EXPECT_EQ(receipt.status, ChargeStatus::charged);
    EXPECT_EQ(receipt.wait, wait);
    made_.emplace_back(charge, receipt);
    return receipt.status == ChargeStatus::charged;
  }

  void expect_refusal(Charge charge) {
    charge.max_wait = 10 * kSecond;
    EXPECT_EQ(store_.charge(charge).status, ChargeStatus::refused);
  }

  /// By the order in which they were charged.
  void cancel(std::size_t number, Instant now) {
    const auto& [charge, receipt] = made_.at(number);
    const Price price = charge.price;
    store_.refund(charge, receipt, {now, price.bucket, price.quota, price.quota, true});
  }

 private:
  CounterStore& store_;
  const Subject& subject_;
  std::vector<std::pair<Charge, Receipt>> made_;
};

TEST_P(CounterStoreTest, ReservationsFollowEachOtherAtTheBucketsRate) {
  const Party acme = consumer("acme", {Bucket{Rate::per_second(2), 4}, {Quota{1000}}});
  Reservations reservations(*store, GetParam());
  ASSERT_TRUE(reservations.expect_wait(charge_of(acme, 4), 0));
  for (int i = 1; i <= 5; ++i) {
    if (!reservations.expect_wait(charge_of(acme, 4), 2 * kSecond * i)) return;
  }
  reservations.expect_refusal(charge_of(acme, 1));
  EXPECT_FALSE(passes(acme, 1));
  clock.advance(kSecond / 2 - 1);
  reservations.expect_refusal(charge_of(acme, 1));
  clock.advance(1);
  reservations.expect_wait(charge_of(acme, 1), 10 * kSecond);
  EXPECT_EQ(used_by(acme), 25);
  expect_meter("acme", 25);
}

TEST_P(CounterStoreTest, ExhaustedQuotaNeverWaits) {
  const Party acme =
      consumer("acme", {Bucket{Rate::per_second(1), 2}, {Quota{2, PeriodUnit::second}}});
  Reservations reservations(*store, GetParam());
  ASSERT_TRUE(reservations.expect_wait(charge_of(acme, 2), 0));
  reservations.expect_refusal(charge_of(acme, 1));
  EXPECT_EQ(tokens_of(acme), 0);
}

TEST_P(CounterStoreTest, ReservationWaitsForTheSlowerOfItsBuckets) {
  const Party acme = consumer("acme", bucket_of(Rate::per_second(4), 4));
  const Party wms = channel("wms", bucket_of(Rate::per_second(1), 8));
  Reservations reservations(*store, GetParam());
  for (const Micros seconds : {0, 1, 4, 8}) {
    if (!reservations.expect_wait(charge_of(acme, 4, "maps", wms), seconds * kSecond)) return;
  }
  reservations.expect_refusal(charge_of(acme, 4, "maps", wms));
  EXPECT_EQ(tokens_of(acme), -12);
  EXPECT_EQ(tokens_of(wms), -8);
}

TEST_P(CounterStoreTest, CancellingReturnsTheTokensThatNoLaterReservationDependsOn) {
  const Party acme = consumer("acme", {Bucket{Rate::per_second(2), 6}, {Quota{1000}}});
  Reservations reservations(*store, GetParam());
  ASSERT_TRUE(reservations.expect_wait(charge_of(acme, 6), 0));
  if (!reservations.expect_wait(charge_of(acme, 2), kSecond)) return;
  reservations.expect_wait(charge_of(acme, 6), 4 * kSecond);
  reservations.expect_wait(charge_of(acme, 2), 5 * kSecond);
  reservations.expect_wait(charge_of(acme, 4), 7 * kSecond);
  clock.advance(kSecond / 2);

  reservations.cancel(4, clock.now());
  EXPECT_EQ(tokens_of(acme), -9) << "the last one gets all back";
  reservations.cancel(1, clock.now());
  EXPECT_EQ(tokens_of(acme), -9) << "8 later tokens depend on these 2";
  reservations.cancel(2, clock.now());
  EXPECT_EQ(tokens_of(acme), -5) << "2 later tokens depend on these 6";
  EXPECT_EQ(used_by(acme), 8);
  expect_meter("acme", 8);
}

}  // namespace tilegate::conformance
// NOLINTEND(misc-definitions-in-headers)
