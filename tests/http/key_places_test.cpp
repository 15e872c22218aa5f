// Keys in `Authorization`, in lists of places, and in a prefix of the path.

#include <gmock/gmock.h>

#include "http/fixture.hpp"

namespace tilegate::http {
namespace {

class KeyPlacesTest : public FilterTest {
 protected:
  void load_with(const std::string& identity) {
    load(kFlatPolicy + "identity: " + identity + R"(
security:
  - {name: acme, quota_tier: Gold, api_key_sha256: KEY(secret)}
  - {name: whole, quota_tier: Gold, api_key_sha256: KEY(Bearer whole)})");
  }
};

TEST_F(KeyPlacesTest, AuthorizationTakesBearerAndApiKey) {
  load_with("{header: Authorization}");
  const auto consumer = [&](const char* value) {
    return get("/tiles/3/1/2.png", {{"authorization", value}}).consumer;
  };
  for (const char* const value : {"Bearer secret", "apikey   secret ", "secret"}) {
    EXPECT_EQ(consumer(value), "acme") << value;
  }
  EXPECT_EQ(consumer("Bearer whole"), "whole");
  EXPECT_EQ(consumer("Basic secret"), "");
}

TEST_F(KeyPlacesTest, TheFirstOfSeveralPlacesThatHasAValueCounts) {
  load_with("{header: [x-api-key, authorization], parameter: [key, access_token]}");
  EXPECT_EQ(get("/tiles/3/1/2.png?key=&access_token=secret").consumer, "acme");
  EXPECT_EQ(get("/tiles/3/1/2.png", {{"Authorization", "Bearer secret"}}).consumer, "acme");
  EXPECT_EQ(get("/tiles/3/1/2.png?access_token=secret&key=wrong").status, 401);
  EXPECT_THAT(get("/tiles/3/1/2.png").body, testing::HasSubstr("or the `access_token` parameter"));
}

TEST_F(KeyPlacesTest, EveryChannelIsReachedBelowThePrefixWhichTheHostStrips) {
  load_with("{path_prefix: '/k/{key}'}");
  for (const std::string_view target :
       {"/k/secret/ortho/3/1/2.png?a=/b", "/k/s%65cret/ortho/3/1/2.png?a=/b",
        "http://maps.example/k/secret/ortho/3/1/2.png?a=/b", "/ortho/3/1/2.png?a=/b"}) {
    const bool has_prefix = target.find("/k/") != target.npos;
    const Admission admission =
        filter->admit({"GET", target, {}, {}, peer, has_prefix ? "" : "acme"});
    EXPECT_EQ(admission.decision().consumer(), "acme") << target;
    EXPECT_EQ(admission.decision().channel(), "ortho");
    EXPECT_EQ(admission.without_key_prefix(target), "/ortho/3/1/2.png?a=/b");
  }
  EXPECT_EQ(get("/k/secret/.well-known/tilegate").json()["consumer"], "acme");
  EXPECT_EQ(get("/k/wrong/tiles/3/1/2.png").status, 401);
}

TEST_F(KeyPlacesTest, APathThatHostsWouldStripDifferentlyIsNotServed) {
  load_with("{path_prefix: '/k/{key}'}");
  for (const char* const target :
       {"//k/secret/tiles/3/1/2.png",
        "/k/secret/../../tiles/3/1/2.png/../../../../../k/secret/tiles/3/1/2.png",
        "/k/secret%2Ftiles/3/1/2.png", "/x/../k/secret/tiles/3/1/2.png",
        "/k/secret/k/secret/tiles/3/1/2.png", "/k/secret"}) {
    EXPECT_TRUE(get(target).answered) << target;
  }
}

TEST_F(KeyPlacesTest, ThePrefixIsKnownToAnAdmissionThatWaitedForTheStore) {
  const auto distant = std::make_shared<DistantStore>();
  store = distant;
  load_with("{path_prefix: '/v1/k/{key}'}");
  std::string_view stripped;
  const std::string_view target = "/v1/k/secret/tiles/3/1/2.png";
  filter->admit({"GET", target},
                [&](Admission admission) { stripped = admission.without_key_prefix(target); });
  distant->answer();
  EXPECT_EQ(stripped, "/tiles/3/1/2.png");
}

TEST_F(KeyPlacesTest, APrefixNeedsAFixedSegmentAndEndsWithTheKey) {
  for (const std::string prefix : {"/{key}", "/k", "/k/{key}/v1", "/{z}/{key}", "/k/key-{key}"}) {
    EXPECT_THAT(errors_in("identity: {path_prefix: '" + prefix + "'}"),
                testing::HasSubstr("no prefix"));
  }
}

}  // namespace
}  // namespace tilegate::http
