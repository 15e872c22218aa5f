// `tilegate replay` on floods, and on refusals that rest on what only a host can pass.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <sstream>

#include "observe/operated.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::test {
namespace {

constexpr const char* kReplayedTrace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

class SevenEach final : public CostModel {
 public:
  Estimate estimate(const MapRequest& /*request*/) const noexcept override { return {{7, 7}}; }
};

class ReplayTest : public Operated {
 protected:
  ReplayTest() { options.audit = {audit}; }

  void admit(Caller caller, const MapRequest& request = Tile{14}) {
    caller.traceparent = kReplayedTrace;
    filter->gate().admit(caller, "map", request);
    clock->advance(1);
  }

  struct Printed {
    bool succeeded;
    std::string text;  ///< Errors too.
  };

  Printed run(const std::string& arguments) {
    filter.reset();
    const std::string command =
        fmt::format("'{}' replay --audit '{}' {} 2>&1", TILEGATE_CLI, audit.string(), arguments);
    std::FILE* const output = popen(command.c_str(), "r");
    std::string text;
    for (std::array<char, 8192> part{}; std::fgets(part.data(), part.size(), output) != nullptr;) {
      text += part.data();
    }
    return {pclose(output) == 0, text};
  }

  /// The `replayed` of each refusal.
  std::vector<Json> replay() {
    const Printed printed = run(fmt::format("--json {}", kReplayedTrace));
    EXPECT_TRUE(printed.succeeded) << printed.text;
    std::vector<Json> verdicts;
    std::istringstream lines(printed.text);
    for (std::string line; std::getline(lines, line);) {
      verdicts.push_back(Json::parse(line).at("replayed"));
    }
    return verdicts;
  }

  Printed search(const std::string& consumer, const char* form = "--json") {
    return run(fmt::format("{} --consumer '{}' --at 2026-06-10T12:00:00Z", form, consumer));
  }
};

TEST_F(ReplayTest, DecidesTheRefusalsOfAKeyAgainAndKeepsNeitherItNorAPagesPath) {
  open(fmt::format(R"(security:
  - name: acme
    rate_limiting: [{{user_agents: [Wget*], disallowed: true}}, {{limit: 1, limit_unit: month}}]
    billing_day: 17
    top_ups: [{{units: 99, date: 2026-06-01}}]
    keys:
      - {{name: site, sha256: "{:02x}", origins: [acme.example], expires: 2026-06-10T12:00:01Z,
          rate_limiting: {{limit: 50, limit_unit: day}}, per_visitor: {{rate: 1/hour, burst: 5}}}})",
                   fmt::join(digest_api_key("hunter2"), "")));
  const auto status_from = [&](const char* page, const char* agent = "Firefox") {
    clock->advance(1);
    return get("", "/14/1/2.png?key=hunter2",
               {{"Referer", page}, {"User-Agent", agent}, {"traceparent", kReplayedTrace}})
        .status();
  };
  EXPECT_EQ(status_from("https://evil.example/?key=hunter2"), 403);
  EXPECT_EQ(status_from("https://acme.example/hunter2", "Wget/1"), 403);
  EXPECT_EQ(status_from("https://acme.example/"), 200);
  EXPECT_EQ(status_from("https://acme.example/"), 429);
  clock->advance(kSecond);
  EXPECT_EQ(status_from("https://acme.example/"), 401);
  const std::vector<Json> verdicts = replay();
  ASSERT_EQ(verdicts.size(), 4U);
  for (const Json& verdict : verdicts) EXPECT_EQ(verdict.at("agrees"), true) << verdict;
  EXPECT_THAT(run(kReplayedTrace).text,
              testing::AllOf(testing::ContainsRegex("key +site\norigin +https://acme.example\n"),
                             HasSubstr("The origin was https://evil.example."),
                             HasSubstr("It was valid until 2026-06-10T12:00:01Z."),
                             HasSubstr("the visitor's bucket held 1 of 5")));
  EXPECT_THAT(Json(records("tenants/acme")).dump(),
              testing::AllOf(HasSubstr(R"("key":"site")"), Not(HasSubstr("hunter2"))));
}

TEST_F(ReplayTest, DoesNotBlameABucketThatTheRequestWouldHaveWaitedFor) {
  open(fmt::format(R"(max_wait: 5s
security:
  - name: acme
    rate_limiting: {{rate: 1, burst: 4}}
    keys: [{{name: site, sha256: "{:02x}", rate_limiting: {{limit: 4, limit_unit: day}}}}])",
                   fmt::join(digest_api_key("hunter2"), "")));
  for (const Outcome outcome : {Outcome::allowed, Outcome::quota_exhausted}) {
    const http::Request request = {"GET", "/14/1/2.png?key=hunter2"};
    EXPECT_EQ(filter->admit_or_wait(request).decision().outcome(), outcome);
  }
  const Printed printed = search("acme", "");
  EXPECT_TRUE(printed.succeeded);
  EXPECT_THAT(printed.text, testing::ContainsRegex("decided again +quota_exhausted.*: the same"));
  EXPECT_THAT(printed.text, Not(HasSubstr("it had enough")));
}

TEST_F(ReplayTest, SaysHowLongTheHostLetARequestWait) {
  open("max_wait: 5s\nsecurity: [{name: acme, rate_limiting: {rate: 1, burst: 4}}]");
  WaitOptions impatient;
  impatient.max_wait = 2 * kSecond;
  for (const Outcome outcome : {Outcome::allowed, Outcome::rate_limited}) {
    const http::Request request = {"GET", "/14/1/2.png", {}, {}, {}, "acme"};
    EXPECT_EQ(filter->admit_or_wait(request, impatient).decision().outcome(), outcome);
  }
  EXPECT_THAT(search("acme", "").text,
              testing::AllOf(HasSubstr("it had enough 4 s later."),
                             HasSubstr("The request could wait at most 2s for a bucket.")));
}

TEST_F(ReplayTest, CallsABucketsDebtByItsName) {
  open("security: [{name: acme, rate_limiting: {rate: 1, burst: 3, overdraft: 1}}]");
  admit({"acme"});
  admit({"acme"});
  EXPECT_THAT(search("acme", "").text, HasSubstr("bucket was 1 in debt for earlier requests"));
}

TEST_F(ReplayTest, ExplainsARequestThatGotNoSlot) {
  open("security: [{name: acme}]\npool: one\npools: [{name: one, slots: 1, max_wait: 0s}]");
  {
    const http::Request request = {"GET", "/14/1/2.png", {}, {}, {}, "acme"};
    const http::Admission holder = filter->admit_or_wait(request);
    EXPECT_EQ(filter->admit_or_wait(request).status(), 429);
  }
  const Printed printed = search("acme", "");
  EXPECT_TRUE(printed.succeeded);
  EXPECT_THAT(printed.text, testing::ContainsRegex("pool +one.*overloaded.*other requests"));
}

TEST_F(ReplayTest, TakesThePriceOfAHostsOwnModelFromTheRecord) {
  options.load.amend = [](PolicyDefinition& policy) {
    policy.domains[0].settings.cost_model = std::make_shared<SevenEach>();
  };
  open("security: [{name: acme, rate_limiting: {rate: 1, burst: 10}}]");
  admit({"acme"});
  admit({"acme"});
  EXPECT_EQ(replay().at(0),
            Json::parse(R"({"outcome": "rate_limited", "enforced": true, "rule": "default/all-day",
    "cost": 7, "retry_after": 4, "priced_again": false, "agrees": true})"));
}

TEST_F(ReplayTest, UsesTheTierThatTheHostPassedAndTheHourOfTheRefusal) {
  open(R"(timezone: Asia/Tokyo
quota_tier:
  - name: Night
    rules: {time_range: [{time_from: "20:00", time_to: "22:00", limit: 0, limit_unit: day}]})");
  admit({"unlisted", {}, "Night"});
  const Json verdict = replay().at(0);
  EXPECT_EQ(verdict["rule"], "default/20:00-22:00");
  EXPECT_EQ(verdict["retry_after"], 3 * 3600);
}

TEST_F(ReplayTest, KeepsEachSessionsPlaceInARollout) {
  open("enforce_percent: 50\nanonymous: {limit: 0, limit_unit: day}");
  for (int i = 0; i < 20; ++i) admit({"", {}, "", std::to_string(i)});
  std::array<int, 2> by_enforcement{};
  for (const Json& verdict : replay()) ++by_enforcement.at(verdict["enforced"] == true ? 1 : 0);
  EXPECT_THAT(by_enforcement, ::testing::Each(::testing::Gt(0)));
}

TEST_F(ReplayTest, DecidesOnARequestThatWasTooLargeToRecord) {
  open("security: [{name: acme, rate_limiting: {rate: 1, burst: 10}}]");
  std::vector<std::string> names(1000);
  MapRequest request = Tile{14};
  for (std::string& name : names) {
    request.layers.emplace_back(name = std::to_string(request.layers.size()));
  }
  admit({"acme"}, request);
  const Json verdict = replay().at(0);
  EXPECT_EQ(verdict["outcome"], "too_expensive");
  EXPECT_EQ(verdict["cost"], 4000);
  EXPECT_FALSE(records("tenants/acme").at(0).contains("request"));
}

TEST_F(ReplayTest, ShowsOnlyTheConsumersOwnPartOfASummary) {
  options.audit->max_waiting = 1;
  open(kSuspended);
  for (const char* name : {"first", "acme", "other", "acme", "other", "other"}) admit({name});

  const Printed printed = search("acme");
  ASSERT_TRUE(printed.succeeded) << printed.text;
  const Json found = Json::parse(printed.text);
  EXPECT_EQ(found["consumer"], "acme");
  EXPECT_EQ(found["count"], 2);
  EXPECT_EQ(found["outcome"], "quota_exhausted");
  EXPECT_EQ(found["replayed"], nullptr);
  EXPECT_THAT(printed.text, Not(HasSubstr("other")));
  EXPECT_THAT(search("acme", "").text, HasSubstr("refused at least 2 times"));
  EXPECT_EQ(Json::parse(search("first").text)["replayed"]["agrees"], true);
  EXPECT_EQ(replay().size(), 1U);

  const Printed unnamed = search("nobody");
  EXPECT_FALSE(unnamed.succeeded);
  EXPECT_THAT(unnamed.text, HasSubstr("may be among the 5 refusals"));
}

TEST_F(ReplayTest, FindsALongNameInAFolderOfTheFirstReleaseThatAnotherShares) {
  const std::string mine = std::string(210, 'a') + "1";
  const std::string theirs = std::string(210, 'a') + "2";
  open(kSuspended);
  admit({theirs});
  clock->advance(kMinute);
  admit({mine});
  filter.reset();
  std::string lines;
  for (const auto& tenant : fs::directory_iterator(audit / "tenants")) {
    lines += contents(tenant.path() / "2026-06-10.jsonl");
  }
  fs::remove_all(audit / "tenants");
  const fs::path former =
      audit / "tenants" /
      fmt::format("{}~{:016x}", mine.substr(0, 200), Key::of(KeyKind::consumer, mine).low);
  fs::create_directories(former);
  std::ofstream(former / "2026-06-10.jsonl") << lines;

  // Its present folder holds only a later refusal.
  open(kSuspended);
  clock->advance(kMinute);
  admit({mine});
  const Json found = Json::parse(search(mine).text);
  EXPECT_EQ(found["consumer"], mine);
  EXPECT_THAT(found["place"].get<std::string>(), HasSubstr(former.string()));
}

TEST_F(ReplayTest, TellsApartNamesThatAreNotUtf8) {
  open(kSuspended);
  admit({"a\xFE"});
  admit({"a\xFF"});
  EXPECT_THAT(search("a\xFF").text, HasSubstr("tenants/a%FF/"));
  EXPECT_FALSE(search("a\xFD").succeeded);
  EXPECT_FALSE(search("a\uFFFD").succeeded);
}

}  // namespace
}  // namespace tilegate::test
