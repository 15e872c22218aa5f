#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <thread>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

TEST_F(FilterTest, ServesATileAndTellsTheBalance) {
  load(kMapPolicy);
  const Reply reply = get("/tiles/14/1/2.png?key=acme-secret");
  EXPECT_FALSE(reply.answered);
  EXPECT_EQ(reply.body, "");
  EXPECT_EQ(reply.header("X-RateLimit-Remaining"), "996");
  EXPECT_EQ(reply.header("Cache-Control"), "private");
  EXPECT_EQ(reply.header("Content-Type"), std::nullopt);
}

TEST_F(FilterTest, AFreeChannelLooksAtNoIdentity) {
  load(kMapPolicy);
  const Reply reply = get("/healthz?key=wrong");
  EXPECT_FALSE(reply.answered);
  EXPECT_TRUE(reply.headers.empty());
}

TEST_F(FilterTest, SettlingRefundsAndShowsInTheHeaders) {
  load(kMapPolicy);
  Admission admission = filter->admit({"GET", "/tiles/0/0/0.png?key=acme-secret"});
  admission.settle({500});
  EXPECT_EQ(Reply(admission).header("X-Quota-Used"), "0");
  EXPECT_EQ(get("/tiles/18/0/0.png?key=acme-secret").header("X-Quota-Used"), "1");
}

TEST_F(FilterTest, AnAdmissionOutlivesItsRequestAndItsFilter) {
  load(kMapPolicy + "cors: [https://app.example]");
  std::string origin = "https://app.example";
  const std::vector<Field> headers = {{"Origin", origin}};
  const Admission admission = filter->admit({"GET", "/tiles/0/0/0.png", headers});
  origin.assign(origin.size(), 'x');
  filter.reset();
  EXPECT_EQ(Reply(admission).header("Access-Control-Allow-Origin"), "https://app.example");
}

class CallbackTest : public FilterTest {
 protected:
  void SetUp() override {
    store = distant;
    load(kMapPolicy);
  }

  /// The target is overwritten before the store answers.
  void start(std::string target) {
    filter->admit({"GET", target},
                  [this](const Admission& admission) { replies.emplace_back(admission); });
    target.assign(target.size(), 'x');
  }

  std::shared_ptr<DistantStore> distant = std::make_shared<DistantStore>();
  std::vector<Reply> replies;
};

TEST_F(CallbackTest, WaitsForARemoteStoreAndKeepsNoView) {
  start("/tiles/0/0/0.png?key=tiny-secret");
  start("/ows?key=tiny-secret&SERVICE=WFS&VERSION=1.1.0&REQUEST=GetCapabilities");
  EXPECT_TRUE(replies.empty());
  filter.reset();
  distant->answer();
  ASSERT_EQ(replies.size(), 2U);
  EXPECT_FALSE(replies[0].answered);
  EXPECT_EQ(replies[1].status, 429);
  EXPECT_NE(replies[1].body.find("version=\"1.1.0\""), std::string::npos);
}

TEST_F(CallbackTest, AnswersAtOnceWhatNeedsNoStore) {
  for (const char* target : {"/healthz", "/nowhere", "/tiles/31/0/0.png?key=acme-secret",
                             "/.well-known/tilegate", "/.well-known/tilegate?key=wrong"}) {
    replies.clear();
    start(target);
    ASSERT_EQ(replies.size(), 1U) << target;
    EXPECT_EQ(replies[0].body, get(target).body);
  }
}

TEST_F(CallbackTest, GathersEveryDomainsBalanceForThePrices) {
  start("/.well-known/tilegate?key=acme-secret");
  EXPECT_TRUE(replies.empty());
  distant->answer();
  ASSERT_EQ(replies.size(), 1U);
  EXPECT_EQ(replies[0].body, get("/.well-known/tilegate?key=acme-secret").body);
}

class PolicyFileTest : public FilterTest {
 protected:
  void TearDown() override { std::remove(path.c_str()); }

  void write(const std::string& limit) const {
    std::ofstream(path) << "anonymous: {rate_limiting: {limit_unit: day, limit: " << limit << "}}";
  }

  void open() {
    options.gate.clock = clock;
    absl::StatusOr<Filter> opened = Filter::open(path, "memory:", options);
    ASSERT_TRUE(opened.ok()) << opened.status();
    filter = *std::move(opened);
  }

  const std::string path = testing::TempDir() + "filter-" + std::to_string(getpid()) + ".yaml";
};

TEST_F(PolicyFileTest, OpenNamesWhatIsWrong) {
  EXPECT_NE(Filter::open(path).status().ToString().find(path), std::string::npos);
  write("5");
  EXPECT_TRUE(Filter::open(path).ok());
  EXPECT_FALSE(Filter::open(path, "carrier-pigeon:").ok());
}

TEST_F(PolicyFileTest, AReloadKeepsCountersAndAFailedOneChangesNothing) {
  options.load.amend = [](PolicyDefinition& policy) { policy.prices_path = "/tariff"; };
  write("5");
  ASSERT_NO_FATAL_FAILURE(open());
  EXPECT_EQ(get("/").header("X-Quota-Remaining"), "4");

  write("plenty");
  Diagnostics diagnostics;
  EXPECT_FALSE(filter->reload(&diagnostics).ok());
  EXPECT_TRUE(diagnostics.has_errors());
  EXPECT_EQ(get("/").header("X-Quota-Remaining"), "3");

  write("50");
  EXPECT_TRUE(filter->reload().ok());
  EXPECT_EQ(get("/").header("X-Quota-Remaining"), "47");
  EXPECT_TRUE(get("/tariff").answered);
}

TEST_F(PolicyFileTest, ConcurrentRequestsAndReloadsAdmitExactlyTheQuota) {
  write("100");
  ASSERT_NO_FATAL_FAILURE(open());
  std::atomic<int> served{0};
  std::vector<std::thread> clients(4);
  for (std::thread& client : clients) {
    client = std::thread([&] {
      for (int i = 0; i < 50; ++i) {
        served += get("/").answered ? 0 : 1;
        if (i % 10 == 0) {
          EXPECT_TRUE(filter->reload().ok());
        }
      }
    });
  }
  for (std::thread& client : clients) client.join();
  EXPECT_EQ(served, 100);
}

TEST_F(FilterTest, OnlyAFilterFromAFileReloads) {
  load(kMapPolicy);
  EXPECT_EQ(filter->reload().code(), absl::StatusCode::kFailedPrecondition);
}

}  // namespace
}  // namespace tilegate::http
