// These only read URLs: nothing here connects.

#include "redis/helpers.hpp"
#include "store/redis/options.hpp"
#include "store/redis/topology.hpp"

namespace tilegate::redis {
namespace {

absl::StatusOr<Options> options_in(const std::string& url) {
  absl::StatusOr<detail::StoreUrl> parsed = detail::StoreUrl::parse(url);
  return parsed.ok() ? read_options(*parsed) : parsed.status();
}

TEST(RedisUrl, HasDefaults) {
  const Options options = options_in("redis://cache").value();
  EXPECT_EQ(options.addresses, (std::vector<Address>{{"cache", 6379}}));
  EXPECT_EQ(options.deadline, std::chrono::milliseconds(250));
  EXPECT_EQ(options.tls, nullptr);
  EXPECT_EQ(options.clock, redis::BucketClock::redis);
}

TEST(RedisUrl, TakesAPasswordEncodedOrAsItIs) {
  for (const std::string password : {"p@s/s:w+=", "p%40s%2Fs%3aw%2B%3D"}) {
    const Options options = options_in("redis://app:" + password + "@[::1]:7000/3").value();
    EXPECT_EQ(options.credentials.user, "app");
    EXPECT_EQ(options.credentials.password, "p@s/s:w+=");
    EXPECT_EQ(options.addresses, (std::vector<Address>{{"::1", 7000}}));
    EXPECT_EQ(options.database, 3U);
  }
}

TEST(RedisUrl, TakesAPasswordFileHoweverItWasSaved) {
  const TempDir folder;
  for (const char* content : {"open sesame", "open sesame\n", "\xEF\xBB\xBFopen sesame\r\n\r\n"}) {
    const std::string url = "redis://cache?password_file=" + folder.write("password", content);
    EXPECT_EQ(options_in(url).value().credentials.password, "open sesame");
  }
}

TEST(RedisUrl, ListsSentinels) {
  const Options options = options_in("redis+sentinel://a,b:1/main/2?deadline=1.5s").value();
  EXPECT_EQ(options.addresses, (std::vector<Address>{{"a", 26379}, {"b", 1}}));
  EXPECT_EQ(options.primary_name, "main");
  EXPECT_EQ(options.database, 2U);
  EXPECT_EQ(options.deadline, std::chrono::milliseconds(1500));
}

TEST(RedisUrl, FaultIsNamedAndNoPasswordIsShown) {
  const TempDir folder;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"redis:cache", "redis://HOST:PORT"},
      {"redis://", "host is missing"},
      {"redis://:sesame@", "host is missing"},
      {"redis://app:sesame", "port must be"},
      {"redis://sesame@cache", ":PASSWORD@"},
      {"redis://:ab?sesame@cache", "%3F"},
      {"redis://:sesame%@cache", "%25"},
      {"redis://cache:65536", "port must be"},
      {"redis://fe80::1", "brackets"},
      {"redis://a,b", "several hosts"},
      {"redis://cache/sesame", "database's number"},
      {"redis+cluster://a/1", "only database 0"},
      {"redis+sentinel://a", "primary's name"},
      {"redis+tls://:sesame@a", "there is no store redis+tls:"},
      {"redis+unix:", "needs a path"},
      {"redis+unix://tmp/socket", "a path has no host"},
      {"redis+unix:/" + std::string(200, 'x'), "107 bytes"},
      {"redis://cache?password=sesame", "no option \"password\""},
      {"redis://cache?tls_ca_file=ca.pem", "no option \"tls_ca_file\""},
      {"redis://cache?deadline=250", "with its unit"},
      {"redis://cache?clock=sun", "redis, wall or caller"},
      {"redis://:sesame@cache?password_env=HOME", "given twice"},
      {"redis://cache?password_env=sesame", "unset or empty"},
      {"redis://cache?password_file=" + folder.path("sesame"), "No such file"},
      {"redis://cache?password_file=" + folder.write("empty", "\n"), "first line"},
      {"redis://cache?password_file=" + folder.write("long", std::string(5000, 'x')), "4095 bytes"},
      {"rediss://cache?tls_ca_file=" + folder.path("absent"), "tls_ca_file as PEM: No such file"},
      {"rediss://cache?tls_cert_file=" + folder.write("junk", "junk"), "tls_cert_file as PEM"},
      {"rediss://cache?tls_key_file=key.pem", "needs tls_cert_file"},
  };
  for (const auto& [url, fault] : cases) {
    const std::string message = options_in(url).status().ToString();
    EXPECT_THAT(message, HasSubstr(fault)) << url;
    EXPECT_THAT(message, Not(HasSubstr("sesame"))) << url;
  }
}

TEST(RedisRedirection, NamesAHostOrMeansTheSameOne) {
  const Address asked = {"node", 1};
  EXPECT_EQ(read_redirection("MOVED 3999 10.0.0.2:6381", asked), (Address{"10.0.0.2", 6381}));
  EXPECT_EQ(read_redirection("ASK 3999 ::1:6381", asked), (Address{"::1", 6381}));
  EXPECT_EQ(read_redirection("MOVED 3999 :6381", asked), (Address{"node", 6381}));
  EXPECT_FALSE(read_redirection("MOVED 3999 ?:6381", asked));
  EXPECT_FALSE(read_redirection("MOVED", asked));
}

}  // namespace
}  // namespace tilegate::redis
