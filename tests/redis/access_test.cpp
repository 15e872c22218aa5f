// The ways to reach a server, and to be turned away by one.

#include "redis/helpers.hpp"

namespace tilegate::redis {
namespace {

void expect_turned_away(const std::string& url, const std::string& reason) {
  const auto store = open_bare_redis(url);
  EXPECT_EQ(try_charge(*store), ChargeStatus::unavailable) << url;
  EXPECT_THAT(health_of(*store), HasSubstr(reason));
  EXPECT_THAT(health_of(*store), Not(HasSubstr("sesame")));
}

void expect_served(const std::string& url) {
  const auto store = open_bare_redis(url);
  EXPECT_EQ(health_of(*store), "OK");
  EXPECT_EQ(try_charge(*store), ChargeStatus::charged) << url;
}

TEST(RedisAccess, LinkingTheLibraryIsAllThatOpenStoreNeeds) {
  const RedisServer server;
  EXPECT_EQ(try_charge(*must_open(server.url())), ChargeStatus::charged);
  EXPECT_EQ(acme_meter(server), "1");
}

TEST(RedisAccess, UnixSocketAndDatabases) {
  const RedisServer server;
  expect_served("redis+unix:" + server.socket_path() + "?deadline=30s&db=3");
  expect_served("redis://" + server.address() + "/5?deadline=30s");
  EXPECT_EQ(server.statistic("db3:keys="), 1);
  EXPECT_EQ(server.statistic("db5:keys="), 1);
  expect_turned_away("redis://" + server.address() + "/99?deadline=30s", "out of range");
  EXPECT_EQ(server.statistic("db0:keys="), 0);
}

TEST(RedisAccess, PasswordFromUrlFileOrEnvironment) {
  const RedisServer server("requirepass sesame", RedisServer::Kind::server, "sesame");
  const TempDir folder;
  setenv("TILEGATE_TEST_PASSWORD", "sesame", 1);  // NOLINT(concurrency-mt-unsafe)
  expect_served("redis://:sesame@" + server.address() + "?deadline=30s");
  expect_served(server.url() + "&password_file=" + folder.write("password", "sesame\n"));
  expect_served(server.url() + "&password_env=TILEGATE_TEST_PASSWORD");
  expect_turned_away(server.url(), "asks for a password");
  expect_turned_away("redis://:not-sesame@" + server.address() + "?deadline=30s", "WRONGPASS");
  EXPECT_EQ(acme_meter(server), "3");
}

TEST(RedisAccess, ServerThatQuotesTheCommandLeaksNoPassword) {
  const RedisServer server("rename-command AUTH \"\"");
  expect_turned_away("redis://:sesame@" + server.address() + "?deadline=30s", "user or password");
}

TEST(RedisAccess, DocumentedAclIsEnough) {
  const RedisServer server(
      "user maps on >sesame ~tilegate:* +select +asking +cluster|slots +cluster|nodes +eval "
      "+evalsha +time +hget +hmget +hset +hincrby +hdel +hlen +hrandfield +ttl +expire +scan "
      "+hgetall +info");
  const std::string url = "redis://maps:sesame@" + server.address() + "?deadline=30s";
  const auto store = open_bare_redis(url + "&anonymous_capacity=2");
  EXPECT_EQ(try_charge(*store), ChargeStatus::charged);
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(try_charge(*store, anonymous(i, quota_of(9))), ChargeStatus::charged);
  }
  const Party usual = consumer("acme", {Bucket{Rate::per_second(9), 9}, {Quota{9}}});
  for (int i = 0; i < 2; ++i) EXPECT_EQ(try_charge(*store, usual), ChargeStatus::charged);
  EXPECT_EQ(store->admin()->usage(Month::of(2026, 6)).value().size(), 1U);
  EXPECT_THAT(server.list({"ACL", "LOG"}), testing::IsEmpty());
  expect_turned_away(url + "&prefix=other:", "NOPERM");
}

TEST(RedisAccess, WrongKindOfServerIsExplained) {
  const RedisServer plain;
  const RedisServer sentinel("", RedisServer::Kind::sentinel);
  const ReservedPort bus;
  const RedisServer node(fmt::format("cluster-enabled yes\ncluster-port {}", bus.number()));
  expect_turned_away(node.url(), "use redis+cluster://");
  expect_turned_away(sentinel.url(), "use redis+sentinel://");
  expect_turned_away("redis+cluster://" + plain.address() + "?deadline=30s", "use redis://");
  expect_turned_away("redis+cluster://" + node.address() + "?deadline=30s", "knows no slots");
  expect_turned_away("redis+sentinel://" + plain.address() + "/a?deadline=30s", "not a sentinel");
  expect_turned_away("redis+sentinel://" + sentinel.address() + "/a?deadline=30s",
                     "knows no primary named a");
}

TEST(RedisAccess, SentinelsHaveAPasswordOfTheirOwnAndOnlyOneNeedAnswer) {
  const RedisServer primary("requirepass sesame", RedisServer::Kind::server, "sesame");
  const RedisServer sentinel(
      fmt::format("requirepass watch\nsentinel monitor main 127.0.0.1 {} 1", primary.port()),
      RedisServer::Kind::sentinel, "watch");
  const ReservedPort refusing;
  const ReservedPort silent;
  listen(silent.socket(), 8);
  const TempDir folder;
  expect_served(fmt::format(
      "redis+sentinel://:sesame@{},{},{}/main?deadline=30s&sentinel_password_file={}",
      refusing.address(), silent.address(), sentinel.address(), folder.write("password", "watch")));
  EXPECT_EQ(acme_meter(primary), "1");
}

class RedisTls : public testing::Test {
 protected:
  /// Makes a self-signed certificate with its key in one file, and returns the path.
  std::string certificate(const std::string& name, const std::string& subject) const {
    const std::string command = fmt::format(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "
        "/CN={0} "
        "-addext subjectAltName={1} -keyout - -out - >'{2}' 2>/dev/null",
        name, subject, folder.path(name));
    EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(concurrency-mt-unsafe)
    return folder.path(name);
  }

  std::string settings(const std::string& own, const std::string& clients = "") const {
    return fmt::format(
        "tls-port {0}\ntls-cert-file {1}\ntls-key-file {1}\ntls-ca-cert-file {2}\n"
        "tls-auth-clients {3}",
        port.number(), own, clients.empty() ? own : clients, clients.empty() ? "no" : "yes");
  }

  std::string url(const std::string& host, const std::string& authority) const {
    return fmt::format("rediss://{}:{}?deadline=30s&tls_ca_file={}", host, port.number(),
                       authority);
  }

  TempDir folder;
  ReservedPort port;
};

TEST_F(RedisTls, CertificateMustBeTrustedAndNameTheHost) {
  const std::string own = certificate("server", "DNS:redis.test");
  const RedisServer server(settings(own));
  expect_served(url("redis.test", own));
  expect_served(url("127.0.0.1", own) + "&tls_server_name=redis.test");
  expect_turned_away(url("other.test", own), "hostname mismatch");
  expect_turned_away(url("127.0.0.1", own), "IP address mismatch");
  expect_turned_away(url("redis.test", certificate("stranger", "DNS:redis.test")),
                     "certificate is refused");
  expect_turned_away(fmt::format("rediss://redis.test:{}?deadline=30s", port.number()),
                     "certificate is refused");
  expect_turned_away("redis://" + port.address() + "?deadline=30s", port.address());
  EXPECT_EQ(acme_meter(server), "2");
}

TEST_F(RedisTls, ClientShowsItsCertificate) {
  const std::string own = certificate("server", "IP:127.0.0.1");
  const std::string client = certificate("client", "DNS:maps.test");
  const RedisServer server(settings(own, client));
  expect_served(url("127.0.0.1", own) + "&tls_cert_file=" + client);
  expect_turned_away(url("127.0.0.1", own), port.address());
}

TEST_F(RedisTls, ClusterIsReachedOnItsTlsPort) {
  const std::string own = certificate("server", "IP:127.0.0.1");
  const ReservedPort bus;
  const RedisServer node(fmt::format("{}\ncluster-enabled yes\ncluster-port {}\ntls-cluster yes",
                                     settings(own), bus.number()));
  node.must({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  await_recovery(*open_bare_redis(
      fmt::format("rediss+cluster://{}?deadline=30s&tls_ca_file={}", port.address(), own)));
  EXPECT_EQ(acme_meter(node), "1");
}

}  // namespace
}  // namespace tilegate::redis
