#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "observe/operated.hpp"
#include "store/descriptor.hpp"
#include "tilegate/policy/api_key.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::test {
namespace {

constexpr const char* kAcmesDay = "tenants/acme/2026-06-10.jsonl";

std::string trace_id(int number) { return fmt::format("{:032x}", number); }
std::string traceparent(int number) { return "00-" + trace_id(number) + "-00f067aa0ba902b7-01"; }

class AuditTest : public Operated {
 protected:
  AuditTest() {
    options.audit = {audit};
    options.metrics.emplace();
  }

  void refuse(int trace) {
    EXPECT_TRUE(get("acme", "/14/1/2.png", {{"TraceParent", traceparent(trace)}}).answered());
  }
};

TEST_F(AuditTest, RecordsARefusalInFull) {
  open(R"(quota_tier: [{name: Gold, rate: 1/minute, burst: 6, limit: 100, limit_unit: month}]
security: [{name: acme, quota_tier: Gold}])");
  get("acme");
  clock->advance(kSecond / 4);
  refuse(7);
  filter->upkeep();
  Json expected = Json::parse(R"({
    "format": 1, "time": "2026-06-10T12:00:00.250000Z", "event": "refusal",
    "outcome": "rate_limited", "enforced": true, "reason": "Requests come faster than the limit allows.",
    "consumer": "acme", "address": "192.0.2.10", "tier": "Gold", "domain": "map", "channel": "tiles",
    "rule": "default/all-day", "scope": "consumer", "cost": 4, "bucket_cost": 4, "retry_after": 120,
    "balances": [
      {"scope": "consumer", "kind": "bucket", "limit": 6, "used": 4, "remaining": 2, "fraction": [360000000, 86400000000]},
      {"scope": "consumer", "kind": "quota", "limit": 100, "used": 4, "remaining": 96,
       "limit_unit": "month", "resets_at": "2026-07-01T00:00:00Z"}],
    "request": {"kind": "tile", "z": 14, "x": 1, "y": 2}, "count": 1})");
  expected["traceparent"] = traceparent(7);
  expected["policy_version"] = filter->gate().policy()->version();
  EXPECT_EQ(Json::parse(contents(audit / kAcmesDay)), expected);
}

TEST_F(AuditTest, RecordsAWouldBeRefusalAsSuch) {
  open(std::string(kSuspended) + "\nenforce_percent: 0");
  EXPECT_FALSE(get("acme").answered());
  filter.reset();
  EXPECT_EQ(records("tenants/acme").at(0)["outcome"], "quota_exhausted");
  EXPECT_EQ(records("tenants/acme").at(0)["enforced"], false);
}

TEST_F(AuditTest, KeepsNoSecret) {
  const std::string digest = fmt::format("{:02x}", fmt::join(digest_api_key("secret-key"), ""));
  open(
      "anonymous: {limit: 0, limit_unit: day}\nsecurity: [{name: acme, password: secret-word, "
      "rate_limiting: {limit: 0, limit_unit: day}, api_key_sha256: " +
      digest + "}]");
  EXPECT_EQ(get("", "/14/1/2.png?key=secret-key&token=secret-token").status(), 429);
  EXPECT_EQ(
      get("", "/14/1/2.png", {{"x-api-key", "secret-wrong"}, {"traceparent", "secret"}}).status(),
      401);
  EXPECT_EQ(get("secret-name").status(), 401);
  EXPECT_EQ(get("", "/secret-path").status(), 404);
  EXPECT_EQ(filter->admit({"GET", "/1/1/1.png", {}, {}, {}, "", "", "secret-session"}).status(),
            429);
  filter.reset();
  EXPECT_EQ(records("tenants/acme").size(), 1U);
  EXPECT_EQ(records("anonymous").size(), 4U);
  for (const auto& entry : fs::recursive_directory_iterator(audit)) {
    if (entry.is_regular_file()) {
      EXPECT_THAT(contents(entry), Not(HasSubstr("secret"))) << entry;
    }
  }
}

TEST_F(AuditTest, TakesOnlyAWellFormedTraceparent) {
  open(kSuspended);
  const std::string good = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
  const std::vector<std::string> headers = {absl::AsciiStrToUpper(good), good + "-more", good + "x",
                                            good.substr(1), traceparent(0)};
  for (const std::string& header : headers) get("acme", "/1/1/1.png", {{"traceparent", header}});
  filter.reset();
  std::vector<std::string> kept;
  for (const Json& record : records("tenants/acme"))
    kept.push_back(record.value("traceparent", ""));
  EXPECT_THAT(kept, ::testing::ElementsAre(good, good, "", "", ""));
}

TEST_F(AuditTest, GivesEachNameAFolderOfItsOwnInside) {
  open(kSuspended);
  const std::vector<std::string> names = {"..",
                                          ".",
                                          "../../out",
                                          "/tmp/x",
                                          "a/b",
                                          "a%2Fb",
                                          "-rf",
                                          std::string("a\0b", 3),
                                          "\xff\n",
                                          "system",
                                          std::string(254, '/') + "1",
                                          std::string(254, '/') + "2"};
  for (const std::string& name : names) get(name);
  filter.reset();
  std::size_t folders = 0;
  for (const auto& tenant : fs::directory_iterator(audit / "tenants")) {
    EXPECT_EQ(records(tenant.path()).size(), 1U) << tenant;
    ++folders;
  }
  EXPECT_EQ(folders, names.size());
  EXPECT_EQ(std::distance(fs::directory_iterator(audit), {}), 3);
}

TEST_F(AuditTest, FollowsNoLinkOutOfTheFolder) {
  open(kSuspended);
  fs::create_directories(audit / "tenants");
  fs::create_directory(folder.path("outside"));
  fs::create_directory_symlink(folder.path("outside"), audit / "tenants/acme");
  refuse(1);
  filter->upkeep();
  EXPECT_TRUE(fs::is_empty(folder.path("outside")));
  EXPECT_EQ(sample("tilegate_audit_lost_total"), 1);
}

TEST_F(AuditTest, MakesFilesWithTheFoldersPermissions) {
  fs::create_directory(audit);
  fs::permissions(audit, fs::perms{0770});
  open(kSuspended);
  refuse(1);
  filter.reset();
  EXPECT_EQ(fs::status(audit / "tenants/acme").permissions(), fs::perms{0770});
  EXPECT_EQ(fs::status(audit / kAcmesDay).permissions(), fs::perms{0660});
}

TEST_F(AuditTest, FoldsAFloodAndKeepsItsFirstAndLastTraces) {
  open(kSuspended);
  for (int i = 1; i <= 5000; ++i) {
    refuse(i);
    clock->advance(1);
  }
  get("bystander");
  filter->upkeep();
  const std::vector<Json> found = records("tenants/acme");
  ASSERT_EQ(found.size(), 101U);
  EXPECT_EQ(found[99]["traceparent"], traceparent(100));
  const Json& fold = found.back();
  EXPECT_EQ(fold["count"], 4900);
  EXPECT_EQ(fold["traceparent"], traceparent(101));
  EXPECT_EQ(fold["until"], "2026-06-10T12:00:00.004999Z");
  ASSERT_EQ(fold["folded_trace_ids"].size(), 16U);
  EXPECT_EQ(fold["folded_trace_ids"][14], trace_id(116));
  EXPECT_EQ(fold["folded_trace_ids"][15], trace_id(5000));
  EXPECT_EQ(records("tenants/bystander").size(), 1U);

  clock->advance(kSecond);
  for (int i = 1; i <= 50; ++i) refuse(i);
  filter->upkeep();
  EXPECT_EQ(records("tenants/acme").size(), 103U);
  EXPECT_EQ(events_in(records("tenants/acme")), 5050U);
}

TEST_F(AuditTest, FoldsAFloodOfAddresses) {
  open("anonymous: {limit: 0, limit_unit: day}");
  for (std::uint32_t i = 0; i < 3000; ++i) {
    EXPECT_EQ(filter->admit({"GET", "/1/1/1.png", {}, {}, Address::v4(i)}).status(), 429);
  }
  filter.reset();
  EXPECT_EQ(records("anonymous").size(), 101U);
  EXPECT_EQ(events_in(records("anonymous")), 3000U);
}

TEST_F(AuditTest, FoldsNothingAcrossMidnight) {
  open(kSuspended);
  clock->set(kNoon + 12 * kHour - 1);
  for (int i = 1; i <= 150; ++i) refuse(i);
  clock->advance(1);
  refuse(151);
  filter.reset();
  EXPECT_EQ(Json::parse(contents(audit / "tenants/acme/2026-06-11.jsonl"))["traceparent"],
            traceparent(151));
}

TEST_F(AuditTest, LeavesNoHalfLineOnAFullDiskAndReportsTheLossLater) {
  open(kSuspended);
  refuse(1);
  filter->upkeep();
  EXPECT_TRUE(succeeds(start_child([&] {
    std::signal(SIGXFSZ, SIG_IGN);
    rlimit size = {fs::file_size(audit / kAcmesDay) + 10, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &size);
    refuse(2);
    refuse(3);
    filter->upkeep();
    size.rlim_cur = RLIM_INFINITY;
    setrlimit(RLIMIT_FSIZE, &size);
    refuse(4);
    filter.reset();
    return true;
  })));
  ASSERT_EQ(records("tenants/acme").size(), 2U);
  EXPECT_EQ(records("tenants/acme")[1]["traceparent"], traceparent(4));
  EXPECT_EQ(sample("tilegate_audit_lost_total"), 2);
  EXPECT_EQ(records("system").back()["count"], 2);
  EXPECT_THAT(records("system").back()["cause"].get<std::string>(), HasSubstr("File too large"));
}

TEST_F(AuditTest, RecordsALossWithNoFurtherRequest) {
  options.start_threads = true;
  open(kSuspended);
  fs::create_directories(audit / kAcmesDay);
  refuse(1);
  EXPECT_TRUE(eventually([&] { return events_in(records("system")) == 1; }));
}

TEST_F(AuditTest, StartsANewLineAfterATornOne) {
  open(kSuspended);
  fs::create_directories(audit / "tenants/acme");
  std::ofstream(audit / kAcmesDay) << "{\"form";
  refuse(1);
  filter.reset();
  EXPECT_THAT(contents(audit / kAcmesDay), ::testing::StartsWith("{\"form\n{\"format\":1,"));
}

TEST_F(AuditTest, NeitherRequestsNorClosingWaitForADiskThatHangs) {
  options.start_threads = true;
  open(kSuspended);
  // A pipe that is full, and that nobody reads, blocks every write.
  fs::create_directories(audit / "tenants/acme");
  ASSERT_EQ(mkfifo((audit / kAcmesDay).c_str(), 0600), 0);
  const detail::Descriptor pipe(::open((audit / kAcmesDay).c_str(), O_RDWR | O_NONBLOCK));
  const std::string filling(4096, ' ');
  while (write(pipe.get(), filling.data(), filling.size()) > 0) continue;

  EXPECT_TRUE(succeeds(start_child([&] {
    for (int i = 1; i <= 1000; ++i) refuse(i);
    filter.reset();
    return true;
  })));
  EXPECT_EQ(sample("tilegate_audit_lost_total"), 1000);
}

TEST_F(AuditTest, StartsItsThreadAtTheFirstRefusal) {
  options.metrics.reset();
  options.start_threads = true;
  const auto threads = thread_count();
  open("security: [{name: free}, {name: acme, rate_limiting: {limit: 0, limit_unit: day}}]");
  get("free");
  EXPECT_EQ(thread_count(), threads);
  for (int i = 1; i <= 300; ++i) refuse(i);
  EXPECT_GT(thread_count(), threads);
  EXPECT_TRUE(eventually([&] { return events_in(records("tenants/acme")) == 300; }));
}

TEST_F(AuditTest, TakesWholeLinesFromForkedWorkersAndRepeatsNoneOfTheParents) {
  options.start_threads = true;
  open(kSuspended);
  for (int i = 1; i <= 150; ++i) refuse(i);
  std::array<pid_t, 4> workers{};
  for (pid_t& worker : workers) {
    worker = start_child([&] {
      for (int i = 1; i <= 500; ++i) {
        refuse(i);
        clock->advance(kSecond);
      }
      filter.reset();
      return true;
    });
  }
  for (const pid_t worker : workers) EXPECT_TRUE(succeeds(worker));
  filter.reset();
  EXPECT_EQ(events_in(records("tenants/acme")), 2150U);
}

TEST_F(AuditTest, RecordsEachChangeOfPolicyOnceForAllProcesses) {
  open(kSuspended);
  const std::string first = filter->gate().policy()->version();
  http::Filter other = open_another();
  write_policy("security: [{name: acme}]");
  ASSERT_TRUE(filter->reload().ok());
  ASSERT_TRUE(other.reload().ok());
  const std::string second = filter->gate().policy()->version();
  write_policy("security: 5");
  ASSERT_FALSE(filter->reload().ok());

  const std::vector<Json> found = records("system");
  ASSERT_EQ(found.size(), 3U);
  EXPECT_EQ(found[0]["policy_version"], first);
  EXPECT_EQ(found[1]["previous_version"], first);
  EXPECT_EQ(found[1]["policy_version"], second);
  EXPECT_EQ(found[2]["event"], "reload_failure");
  EXPECT_EQ((*load_policy(audit / "policies" / (first + ".json")))->version(), first);
  EXPECT_EQ((*load_policy(audit / "policies/current"))->version(), second);
}

TEST_F(AuditTest, WritesThePolicyAgainIfTheFolderWasClearedOut) {
  open(kSuspended);
  fs::remove_all(audit);
  refuse(1);
  filter.reset();
  const std::string version = records("tenants/acme").at(0)["policy_version"];
  EXPECT_TRUE(fs::exists(audit / "policies" / (version + ".json")));
}

TEST_F(AuditTest, RefusesAFolderThatIsAFile) {
  write_policy(kSuspended);
  EXPECT_THAT(AuditLog::open({policy_path}).status().ToString(), HasSubstr("Not a directory"));
  EXPECT_FALSE(AuditLog::open({}).ok());
}

/// Answers only when told to.
class LateStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override { return inner_.charge(charge); }
  void charge_async(const Charge& charge, Callback done) noexcept override {
    answer = [receipt = inner_.charge(charge), later = std::move(done)] { later(receipt); };
  }
  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {}

  std::function<void()> answer;

 private:
  MemoryStore inner_;
};

TEST_F(AuditTest, KnowsTheRequestWhenARemoteStoreAnswersLater) {
  const auto log = *AuditLog::open({audit, 16, false});
  const auto store = std::make_shared<LateStore>();
  const Gate gate(*parse_policy(std::string(kSuspended) + kMapDomain), store, {clock, {log}});
  std::string header = traceparent(9);
  std::string layer = "roads";
  MapRequest request = Tile{3};
  request.layers = {layer};
  gate.admit({"acme", {}, {}, {}, header}, "map", request, [](Admission) {});
  header.assign(header.size(), 'x');
  layer.assign(layer.size(), 'x');
  store->answer();
  ASSERT_TRUE(log->flush().ok());
  EXPECT_EQ(records("tenants/acme").at(0)["traceparent"], traceparent(9));
  EXPECT_EQ(records("tenants/acme").at(0)["request"]["layers"], Json::array({"roads"}));
}

}  // namespace
}  // namespace tilegate::test
