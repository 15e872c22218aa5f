// Whole policies: recorded cases and Zato's exports.

#include "policy_file/loaded.hpp"
#include "support/recorded_cases.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate {
namespace {

std::shared_ptr<CounterStore> small_store() {
  return std::make_shared<MemoryStore>(MemoryStoreOptions{4096, 4096});
}

TEST(RecordedCases, OfTiers) { testing_support::run_recorded_cases("tiers.jsonl", small_store); }

TEST(RecordedCases, OfReloads) {
  testing_support::run_recorded_cases("reloads.jsonl", small_store);
}

/// The tier and `X-RateLimit-Limit` of a first request, or its refusal.
std::string first_request(const Loaded& loaded, const char* consumer, const char* ip,
                          Micros time = 12 * kHour) {
  const Gate gate(loaded.policy, small_store(), {std::make_shared<FakeClock>(time)});
  const Admission admission = gate.admit({consumer, Address::parse(ip)}, "default", Tile{0});
  if (!admission.allowed()) return std::string(to_string(admission.outcome()));
  EXPECT_EQ(admission.price().quota, 1);
  std::map<std::string, std::string> headers;
  http::for_each_header(admission, [&](auto name, auto value) { headers.emplace(name, value); });
  if (headers.count("X-RateLimit-Limit") == 0) return "unlimited";
  return headers["X-RateLimit-Policy"] + " " + headers["X-RateLimit-Limit"];
}

TEST(Enmasse, BasicExportLoadsAsItIs) {
  const Loaded loaded = Loaded::from_file(TILEGATE_TEST_DATA "/enmasse-basic.yaml");
  EXPECT_EQ(loaded.valid().definition().channels.size(), 2U);
  EXPECT_TRUE(says(loaded.warnings, {"skipped"}));
  EXPECT_EQ(first_request(loaded, "bikeplanner", "192.0.2.1"), "Studio 240");
  EXPECT_EQ(first_request(loaded, "school.atlas", "192.0.2.1"), "Hobby 40");
  EXPECT_EQ(first_request(loaded, "", "192.0.2.1"), "unauthenticated");
}

TEST(Enmasse, MixedExportLoadsAsItIs) {
  const Loaded loaded = Loaded::from_file(TILEGATE_TEST_DATA "/enmasse-mixed.yaml");
  EXPECT_EQ(loaded.valid().definition().channels.size(), 3U);
  const auto skipped = [](const std::string& warning) { return has(warning, "skipped"); };
  EXPECT_EQ(std::count_if(loaded.warnings.begin(), loaded.warnings.end(), skipped), 1);
  EXPECT_EQ(first_request(loaded, "courier.dispatch", "198.51.100.200"), "Fleet 900");
  EXPECT_EQ(first_request(loaded, "courier.dispatch", "2001:db8::1"), "Fleet 90");
  EXPECT_EQ(first_request(loaded, "ferry.times", "192.0.2.1"), "Trial 25");
  EXPECT_EQ(first_request(loaded, "estate.search", "192.0.2.1"), "2026 360");
  EXPECT_EQ(first_request(loaded, "weather.overlay", "192.0.2.1"), "unlimited");
  EXPECT_EQ(first_request(loaded, "survey", "203.0.113.9"), "custom 50");
  EXPECT_EQ(first_request(loaded, "survey", "203.0.113.9", 5 * kMinute), "disallowed");
  EXPECT_EQ(first_request(loaded, "survey", "192.0.2.1"), "unlimited");
}

}  // namespace
}  // namespace tilegate
