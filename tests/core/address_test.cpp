#include "core/world.hpp"

namespace tilegate::test {
namespace {

TEST(Address, MappedIpv6IsIpv4AndEmbeddedIsNot) {
  EXPECT_EQ(ip("::ffff:c000:20a"), ip("192.0.2.10"));
  EXPECT_NE(ip("2001:db8::192.0.2.10"), ip("192.0.2.10"));
  EXPECT_EQ(ip("::ffff:c000:20a").to_string(), "192.0.2.10");
}

TEST(Address, OnlyABareAddressParses) {
  for (const char* text : {"", "192.0.2", "192.0.2.1:80", "[::1]", "example.org", "1.2.3.256"}) {
    EXPECT_FALSE(Address::parse(text)) << text;
  }
  EXPECT_FALSE(Address::parse(std::string_view("1.2.3.4\0x", 9)));
}

TEST(Network, EverySpellingOfABlockIsTheSame) {
  for (const char* text :
       {"192.0.2.0/24", "192.0.2.77/24", "192.0.2.0/255.255.255.0", "::ffff:192.0.2.0/120"}) {
    EXPECT_EQ(net(text).to_string(), "192.0.2.0/24") << text;
  }
  EXPECT_EQ(net("2001:db8::1").to_string(), "2001:db8::1/128");
  for (const char* text :
       {"192.0.2.0/33", "192.0.2.0/", "192.0.2.0/-1", "::/129", "192.0.2.0/255.0.255.0"}) {
    EXPECT_FALSE(Network::parse(text)) << text;
  }
}

TEST(Network, HoldsItsOwnFamilyOnly) {
  EXPECT_TRUE(net("10.0.0.0/8").contains(ip("10.255.0.1")));
  EXPECT_FALSE(net("10.0.0.0/8").contains(ip("11.0.0.0")));
  EXPECT_FALSE(net("::/0").contains(ip("10.0.0.1")));
  EXPECT_FALSE(net("0.0.0.0/0").contains(ip("2001:db8::1")));
}

}  // namespace
}  // namespace tilegate::test
