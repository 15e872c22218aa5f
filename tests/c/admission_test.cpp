#include <gmock/gmock.h>
#include <sys/un.h>

#include <future>

#include "c/c_case.hpp"
#include "support/redis_server.hpp"

namespace tilegate::test {
namespace {

using testing::HasSubstr;

std::string body_of(const OwnedAdmission& admission) {
  const tilegate_text body = tilegate_admission_body(admission.get());
  return {body.data, body.size};
}

/// One call of `tilegate_admit_async`.
class AsyncAdmit {
 public:
  AsyncAdmit(tilegate_filter* filter, const tilegate_request& request) {
    const auto done = [](void* promise, tilegate_admission* admission) {
      // Moved out, for the test may end as soon as the value is set.
      auto own = std::move(*static_cast<std::promise<tilegate_admission*>*>(promise));
      own.set_value(admission);
    };
    tilegate_admit_async(filter, &request, done, &promise_);
  }
  bool is_done() const {
    return future_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  OwnedAdmission get() { return {future_.get(), tilegate_admission_free}; }

 private:
  std::promise<tilegate_admission*> promise_;
  std::future<tilegate_admission*> future_ = promise_.get_future();
};

TEST_F(CInterface, AnAdmissionOutlivesItsRequestAndItsFilter) {
  std::string consumer = "acme";
  request.consumer = text(consumer);
  const OwnedAdmission admission = admit();
  consumer = "none";
  tilegate_close(std::exchange(filter, nullptr));

  EXPECT_FALSE(tilegate_admission_answered(admission.get()));
  EXPECT_EQ(body_of(admission), "");
  EXPECT_EQ(headers_of(admission)["X-Quota-Used"], "64");
  const tilegate_facts facts = facts_of(admission);
  EXPECT_THAT((std::vector<std::string>{facts.outcome, facts.unenforced, facts.reason,
                                        facts.consumer, facts.consumer_id, facts.tier, facts.rule,
                                        facts.domain, facts.channel, facts.kind}),
              testing::ElementsAre("allowed", "", "", "acme", "customer-7", "Gold",
                                   "default/all-day", "map", "tiles", "tile"));
  EXPECT_STRNE(facts.policy_version, "");
  EXPECT_EQ(facts.flags, 0U);
  EXPECT_EQ(facts_of(admission).consumer, facts.consumer);
}

TEST_F(CInterface, ARefusalIsAnswered) {
  request.consumer = {};
  EXPECT_EQ(status(), 200);
  const OwnedAdmission refused = admit();
  EXPECT_TRUE(tilegate_admission_answered(refused.get()));
  EXPECT_THAT(body_of(refused), HasSubstr("quota_exhausted"));
  EXPECT_EQ(headers_of(refused)["Content-Type"], "application/problem+json");
  EXPECT_EQ(headers_of(refused)["Retry-After"], std::to_string(facts_of(refused).retry_after));
}

TEST_F(CInterface, SettlingLowersThePriceOnce) {
  struct Case {
    tilegate_result result;
    std::int64_t cost, bucket_cost;
  };
  constexpr std::size_t kSize = sizeof(tilegate_result);
  for (const auto& [result, cost, bucket_cost] :
       {Case{{kSize, 0, 0, 5}, 64, 64}, Case{{kSize, 500, 0, 0}, 0, 64},
        Case{{kSize, 200, TILEGATE_RESULT_FAILED, 0}, 0, 64},
        Case{{kSize, 503, TILEGATE_RESULT_NO_WORK, 0}, 0, 0},
        Case{{kSize, 200, TILEGATE_RESULT_CACHE_HIT, 0}, 1, 1},
        Case{{kSize, 200, TILEGATE_RESULT_REAL_COST, 5}, 5, 5}}) {
    reopen();
    const OwnedAdmission admission = admit();
    EXPECT_EQ(headers_of(admission)["X-Quota-Used"], "64");
    const tilegate_result again = {kSize, 500, TILEGATE_RESULT_NO_WORK, 0};
    EXPECT_TRUE(tilegate_admission_settle(admission.get(), &result));
    EXPECT_TRUE(tilegate_admission_settle(admission.get(), &again));
    EXPECT_EQ(facts_of(admission).cost, cost);
    EXPECT_EQ(facts_of(admission).bucket_cost, bucket_cost);
    EXPECT_EQ(headers_of(admission)["X-Quota-Used"], std::to_string(cost));
    EXPECT_EQ(headers_of(admit())["X-Quota-Used"], std::to_string(cost + 64));
  }
}

TEST_F(CInterface, APeerIsTheSameAsASocketAddressAndAsText) {
  request.consumer = {};
  const sockaddr_in four = {AF_INET, 0, {htonl(0xC0000201)}, {}};
  sockaddr_in6 six{};
  six.sin6_family = AF_INET6;
  inet_pton(AF_INET6, "fe80::1", &six.sin6_addr);
  const sockaddr_un local = {AF_UNIX, {}};
  for (const auto& [socket, written] : std::map<const void*, std::string>{
           {&four, "192.0.2.1"}, {&six, "fe80::1%eth0"}, {&local, ""}}) {
    request.peer = static_cast<const sockaddr*>(socket);
    EXPECT_EQ(status(), 200) << written;
    request.peer = nullptr;
    request.peer_text = text(written);
    EXPECT_EQ(status(), 429) << written;
    request.peer_text = {};
  }
}

TEST_F(CInterface, TheHostMayResolveTierDomainSessionAndParameters) {
  request.consumer = text("stranger");
  request.tier = text("Gold");
  request.domain = text("other");
  const OwnedAdmission named = admit();
  EXPECT_STREQ(facts_of(named).tier, "Gold");
  EXPECT_STREQ(facts_of(named).domain, "other");

  request.consumer = request.tier = request.domain = {};
  for (const char* session : {"one", "two"}) {
    request.session = text(session);
    EXPECT_EQ(status(), 200);
  }
  const tilegate_field parameter = {text("REQUEST"), text("GetCapabilities")};
  request.target = text("/ows?REQUEST=GetMap");
  request.parameters = &parameter;
  request.parameter_count = 1;
  EXPECT_STREQ(facts_of(admit()).kind, "metadata");
}

TEST_F(CInterface, ABodyThatIsCutWhereAskedIsRefused) {
  options.max_body_size = 23;
  reopen();
  request.target = text("/ows");
  EXPECT_EQ(tilegate_needs_body(filter, &request), 0U);
  request.method = text("POST");
  EXPECT_EQ(tilegate_needs_body(filter, &request), 24U);
  request.body = text("REQUEST=GetCapabilities");
  EXPECT_EQ(status(), 200);
  request.body = text("REQUEST=GetCapabilities&");
  EXPECT_EQ(status(), 413);

  options.max_body_size = SIZE_MAX;
  reopen();
  EXPECT_EQ(tilegate_needs_body(filter, &request), SIZE_MAX);
}

TEST_F(CInterface, ManyAndLongHeadersPassWhole) {
  folder.write("policy.yaml", std::string(kCPolicy) + "cors: ['*']");
  const std::string asked(900, 'x');
  std::vector<tilegate_field> headers(100, {text("Accept"), text("*/*")});
  headers.push_back({text("Origin"), text("https://maps.example")});
  headers.push_back({text("Access-Control-Request-Method"), text("GET")});
  headers.push_back({text("Access-Control-Request-Headers"), text(asked)});
  request.method = text("OPTIONS");
  request.headers = headers.data();
  request.header_count = headers.size();
  auto sent = headers_of(admit());
  EXPECT_EQ(sent["Access-Control-Allow-Origin"], "*");
  EXPECT_EQ(sent["Access-Control-Allow-Headers"], asked);
}

TEST_F(CInterface, APreflightIsAnsweredUnlessTheHostAsksForIt) {
  const std::vector<tilegate_field> headers = {
      {text("Origin"), text("https://maps.example")},
      {text("Access-Control-Request-Method"), text("GET")}};
  request.method = text("OPTIONS");
  request.headers = headers.data();
  request.header_count = headers.size();
  EXPECT_EQ(status(), 204);
  options.flags = TILEGATE_OPEN_FORWARD_PREFLIGHTS;
  reopen();
  const OwnedAdmission forwarded = admit();
  EXPECT_FALSE(tilegate_admission_answered(forwarded.get()));
  EXPECT_EQ(facts_of(forwarded).flags, TILEGATE_FACTS_PREFLIGHT);
}

TEST_F(CInterface, TheHostsMistakeIsAnsweredAndChargesNothing) {
  reopen();
  std::vector<tilegate_request> wrong(4, request);
  wrong[0].size = 0;
  wrong[1].header_count = 1;
  wrong[2].body.size = 1;
  wrong[3].peer_text = text("192.0.2.1:80");
  for (const tilegate_request& given : wrong) {
    EXPECT_EQ(tilegate_needs_body(filter, &given), 0U);
    for (const OwnedAdmission& admission : {admit(&given), AsyncAdmit(filter, given).get()}) {
      const auto result = sized<tilegate_result>();
      EXPECT_TRUE(tilegate_admission_settle(admission.get(), &result));
      EXPECT_TRUE(tilegate_admission_answered(admission.get()));
      EXPECT_EQ(tilegate_admission_status(admission.get()), 500);
      EXPECT_THAT(body_of(admission), HasSubstr("tilegate_request"));
      EXPECT_EQ(headers_of(admission)["Cache-Control"], "no-store");
      EXPECT_STREQ(facts_of(admission).outcome, "internal_error");
      EXPECT_STREQ(facts_of(admission).consumer, "");
    }
  }
  EXPECT_EQ(headers_of(admit())["X-Quota-Used"], "64");
}

TEST_F(CInterface, ALocalStoreCallsBackAtOnce) {
  reopen();
  AsyncAdmit call(filter, request);
  ASSERT_TRUE(call.is_done());
  EXPECT_EQ(headers_of(call.get())["X-Quota-Used"], "64");
}

TEST_F(CInterface, RedisCallsBackLaterAndEvenAfterClosing) {
  const testing_support::RedisServer redis;
  const std::string url = fmt::format("redis://{}?deadline=30s", redis.address());
  options.store_url = url.c_str();
  EXPECT_EQ(status(), 200);

  redis.freeze();
  AsyncAdmit delayed(filter, request);
  EXPECT_FALSE(delayed.is_done());
  redis.thaw();
  EXPECT_EQ(headers_of(delayed.get())["X-Quota-Used"], "128");

  const std::string impatient = fmt::format("redis://{}?deadline=500ms", redis.address());
  options.store_url = impatient.c_str();
  reopen();
  redis.freeze();
  AsyncAdmit abandoned(filter, request);
  tilegate_close(std::exchange(filter, nullptr));
  EXPECT_EQ(facts_of(abandoned.get()).flags, TILEGATE_FACTS_DEGRADED);
}

}  // namespace
}  // namespace tilegate::test
