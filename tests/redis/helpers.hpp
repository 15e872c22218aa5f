#pragma once

#include <gmock/gmock.h>

#include <string>

#include "support/redis_server.hpp"
#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::redis {

using conformance::anonymous;
using conformance::bucket_of;
using conformance::channel;
using conformance::consumer;
using conformance::make_charge;
using conformance::Party;
using conformance::quota_of;
using conformance::utc;
using test::TempDir;
using testing::HasSubstr;
using testing::Not;
using testing_support::must_open;
using testing_support::open_bare_redis;
using testing_support::RedisServer;
using testing_support::ReservedPort;
using testing_support::wait_until;

inline constexpr const char* kAcmeKey = "tilegate:v1:consumer:acme";
inline constexpr const char* kJuneMeter = "2026-06:maps";

inline Instant mid_june() { return FakeClock(utc(2026, 6, 15, 12)).now(); }

inline Party acme(Units limit = 1'000'000'000) { return consumer("acme", quota_of(limit)); }

inline ChargeStatus try_charge(CounterStore& store, const Party& caller = acme(), Units cost = 1) {
  return store.charge(make_charge(mid_june(), caller, cost)).status;
}

/// Charges until one passes. Those before it must be `unavailable`, so exactly one is counted.
inline void await_recovery(CounterStore& store, const Party& caller = acme()) {
  wait_until("the store recovers", [&] {
    const ChargeStatus status = try_charge(store, caller);
    EXPECT_NE(status, ChargeStatus::unknown);
    return status == ChargeStatus::charged;
  });
}

/// What acme's June holds in Redis; empty if nothing.
inline std::string acme_meter(const RedisServer& server) {
  return server.call({"HGET", kAcmeKey, kJuneMeter});
}

inline std::string health_of(CounterStore& store) {
  return store.admin()->health().status().ToString();
}

}  // namespace tilegate::redis
