#include "console/throttle.hpp"

#include <gtest/gtest.h>

namespace tilegate::console {
namespace {

constexpr bool kRight = true;
constexpr bool kWrong = false;

void use_free_guesses(Throttle& throttle, const std::optional<Address>& peer) {
  for (int i = 0; i < 10; ++i) EXPECT_EQ(throttle.delay(peer, kWrong, 0), 0);
}

TEST(Throttle, DelaysAndThenRefusesRightAndWrongTokensAlike) {
  Throttle throttle;
  const Address guesser = Address::v4(1);
  use_free_guesses(throttle, guesser);
  EXPECT_EQ(throttle.delay(guesser, kRight, 0), kSecond / 2);
  EXPECT_EQ(throttle.delay(guesser, kWrong, 0), kSecond / 2);
  EXPECT_EQ(throttle.delay(guesser, kWrong, 0), kSecond);
  EXPECT_EQ(throttle.delay(guesser, kWrong, 0), std::nullopt);
  EXPECT_EQ(throttle.delay(guesser, kRight, 0), std::nullopt);
  EXPECT_EQ(throttle.delay(Address::v4(2), kWrong, 0), 0);
  EXPECT_EQ(throttle.delay(guesser, kRight, 2 * kSecond), 0);
}

TEST(Throttle, CountsAnIpv6NetworkAsOneAddress) {
  Throttle throttle;
  use_free_guesses(throttle, Address::parse("2001:db8::1"));
  EXPECT_EQ(throttle.delay(Address::parse("2001:db8::2"), kWrong, 0), kSecond / 2);
  EXPECT_EQ(throttle.delay(Address::parse("2001:db8:0:1::2"), kWrong, 0), 0);
}

TEST(Throttle, NewcomersShareOneAllowanceOnceItIsFull) {
  Throttle throttle;
  std::uint32_t next = 1;
  while (next <= Throttle::kMostAddresses + 10) throttle.delay(Address::v4(next++), kWrong, 0);
  EXPECT_EQ(throttle.delay(Address::v4(next), kWrong, 0), kSecond / 2);
  EXPECT_EQ(throttle.delay(Address::v4(next), kWrong, kSecond / 2), 0);
}

}  // namespace
}  // namespace tilegate::console
