// How a renderer of 8 workers is shared, in simulated time and for several seeds.

#include <gtest/gtest.h>

#include <iostream>

#include "pool/simulation.hpp"

namespace tilegate::pool {
namespace {

class Fairness : public testing::TestWithParam<std::uint64_t> {
 protected:
  /// A viewer's median time for a screen, as a multiple of its time alone.
  double slowdown(const Job& who, Micros start = 10 * kSecond, Micros length = 60 * kSecond) {
    Simulation empty(pool_of(8, 2), GetParam());
    const Client& alone = empty.add(viewer(who, 0));
    empty.run_until(120 * kSecond);
    const Client& beside = renderer.add(viewer(who, start));
    renderer.run_until(start + length);
    const double ratio = median(beside.screens) / median(alone.screens);
    std::cout << "slowdown " << ratio << ", utilisation " << renderer.utilisation() << '\n';
    return ratio;
  }

  void add_scrapers(std::uint64_t networks) {
    for (std::uint64_t i = 0; i < 300; ++i) renderer.add(scraper(unnamed(100 + i % networks, i)));
  }

  static double ratio(const Client& one, const Client& other) {
    return static_cast<double>(one.slot_time) / static_cast<double>(other.slot_time);
  }

  Simulation renderer{pool_of(8, 2), GetParam()};
  Simulation unreserved{pool_of(8, 0), GetParam()};
};

TEST_P(Fairness, ViewerBesideATenantWithLongJobs) {
  renderer.add(bulk(named(1)));
  EXPECT_LE(slowdown(named(2)), 3);
  EXPECT_GE(renderer.utilisation(), 0.7);
}

TEST_P(Fairness, ViewerBesideASeeder) {
  renderer.add({named(1), 20 * kMillisecond, 32});
  EXPECT_LE(slowdown(named(2), 10 * kSecond, 30 * kSecond), 1.5);
}

TEST_P(Fairness, ViewerBesideAnonymousAddresses) {
  add_scrapers(300);
  EXPECT_LE(slowdown(named(2)), 1.5);
  EXPECT_GE(renderer.utilisation(), 0.99);
}

TEST_P(Fairness, ViewerBesideBoth) {
  renderer.add(bulk(named(1)));
  add_scrapers(300);
  EXPECT_LE(slowdown(named(2)), 3);
}

TEST_P(Fairness, AnonymousViewerBesideAddressesInFourNetworks) {
  add_scrapers(4);
  EXPECT_LE(slowdown(unnamed(1)), 2);
}

TEST_P(Fairness, AnonymousViewerBesideLongRunningScrapersInManyNetworks) {
  add_scrapers(300);
  EXPECT_LE(slowdown(unnamed(1), 10 * kMinute, 30 * kSecond), 2);
}

TEST_P(Fairness, VisitorOfAKeyBesideAnotherWhoScrapesWithIt) {
  Job scraping = named(1);
  scraping.network = 9;
  renderer.add({scraping, 50 * kMillisecond, 64});
  EXPECT_LE(slowdown(named(1)), 2);
}

TEST_P(Fairness, SlotTimeFollowsTheSharesWhateverTheJobsTake) {
  for (const auto& [small, large] : {std::pair(50, 50), std::pair(1000, 20), std::pair(20, 1000)}) {
    Simulation pool(pool_of(8, 0), GetParam());
    const Client& one = pool.add({named(1, 1), small * kMillisecond, 32});
    const Client& four = pool.add({named(2, 4), large * kMillisecond, 32});
    pool.run_until(60 * kSecond);
    EXPECT_NEAR(ratio(four, one), 4, 0.4) << small << " and " << large << " ms";
  }
}

TEST_P(Fairness, LongUseAloneIsNotHeldAgainstATenant) {
  Client& early = unreserved.add({named(1), 100 * kMillisecond, 32});
  unreserved.run_until(5 * kMinute);
  early.slot_time = 0;
  const Client& late = unreserved.add({named(2), 100 * kMillisecond, 32});
  unreserved.run_until(5 * kMinute + 10 * kSecond);
  EXPECT_NEAR(ratio(late, early), 1, 0.15);
}

TEST_P(Fairness, TenantThatWasHeldBackCannotSaveUp) {
  Job limited = named(1);
  limited.max_concurrent = 1;
  Client& held = unreserved.add({limited, 100 * kMillisecond, 32});
  Client& other = unreserved.add({named(2), 100 * kMillisecond, 32});
  unreserved.run_until(2 * kMinute);
  EXPECT_NEAR(ratio(other, held), 7, 0.3);
  held.job.max_concurrent = kNoLimit;
  held.slot_time = other.slot_time = 0;
  unreserved.run_until(2 * kMinute + 10 * kSecond);
  EXPECT_NEAR(ratio(held, other), 1, 0.15);
}

TEST_P(Fairness, ChangingAddressesGainsNothingAgainstOtherNetworks) {
  Client changing = {unnamed(1), 50 * kMillisecond, 32};
  changing.changes_address = true;
  const Client& many = unreserved.add(changing);
  const Client& one = unreserved.add({unnamed(2), 50 * kMillisecond, 32});
  unreserved.run_until(30 * kSecond);
  EXPECT_NEAR(ratio(many, one), 1, 0.1);
}

TEST_P(Fairness, EndlessNewcomersStarveNobody) {
  Client changing = {unnamed(1, 1000), 50 * kMillisecond, 16};
  changing.changes_address = true;
  const Client& newcomers = unreserved.add(changing);
  const Client& neighbour = unreserved.add({unnamed(1), 50 * kMillisecond, 8});
  unreserved.run_until(60 * kSecond);
  // It is one of about nine flows that wait at any time.
  EXPECT_GE(ratio(neighbour, newcomers), 0.25 / 9 / 1.5);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Fairness, testing::Values(1, 2, 3));

}  // namespace
}  // namespace tilegate::pool
