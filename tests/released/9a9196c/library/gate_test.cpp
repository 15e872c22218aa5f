// The gate, its decisions and their headers.

#include "tilegate/gate.hpp"
#include "library/own_parts.hpp"
#include "library/own_store.hpp"
#include "site.hpp"
#include "tilegate/admission.hpp"
#include "tilegate/balance.hpp"
#include "tilegate/caller.hpp"
#include "tilegate/decision.hpp"
#include "tilegate/http/headers.hpp"
#include "tilegate/tilegate.hpp"

namespace released {

/// Overrides only what it must.
class DownStore final : public CounterStore {
 public:
  Receipt charge(const Charge&) noexcept override { return Receipt(ChargeStatus::unavailable); }
  void refund(const Charge&, const Receipt&, const Refund&) noexcept override {}
};

/// Overrides all that it may, and answers when it is told to.
class LateStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override { return counters_.charge(charge); }
  void charge_async(const Charge& charge, CounterStore::Callback done) noexcept override {
    answer = [this, charge, done] { done(counters_.charge(charge)); };
  }
  void anticipate(OwnerKind, Key, Key) const noexcept override {}
  bool may_wait() const noexcept override { return true; }
  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    counters_.refund(charge, receipt, back);
  }
  void upkeep(Instant) noexcept override {}
  StoreActivity activity() const noexcept override { return {3}; }
  StoreAdmin* admin() noexcept override { return counters_.admin(); }

  std::function<void()> answer;

 private:
  OwnStore counters_;
};

class Gates : public testing::Test {
 protected:
  /// With `ZoomCost`, a tile at zoom 4 costs the bucket 4 and the bill 8.
  static PolicyDefinition definition() {
    PolicyDefinition policy;
    policy.tiers = {{"Gold", always({Bucket{Rate::per_second(1), 10}, {Quota{30}}})},
                    {"Small", always({std::nullopt, {Quota{10}}})},
                    {"Shut", {Rule{{TimeRange{{}, std::nullopt, false, true}}}}}};
    policy.consumers = {{"acme", {"Gold"}, {}, "", "id-1"}};
    policy.domains = {{"maps"}};
    policy.defaults.cost.emplace().cache_hit = 1;
    policy.defaults.cost_model = std::make_shared<ZoomCost>();
    policy.defaults.cors = std::vector<std::string>{"https://app.example"};
    return policy;
  }

  std::shared_ptr<EventLog> log = std::make_shared<EventLog>();
  std::shared_ptr<const Policy> policy = Policy::build(definition()).value();
  GateOptions options{std::make_shared<StoppedClock>(), {log, std::make_shared<Observer>()}};
  Gate gate{policy, std::make_shared<OwnStore>(), options};
};

TEST_F(Gates, StructsKeepTheirOrder) {
  const Caller caller{"acme", Address::v4(1), "Gold", "session", "trace"};
  EXPECT_EACH(
      (caller.name, caller.address->to_string(), caller.tier, caller.session, caller.traceparent),
      "acme", "0.0.0.1", "Gold", "session", "trace");
  const Result result{404, true, false, true, 5};
  EXPECT_EACH((result.status, result.failed, result.work_began, result.cache_hit, result.real_cost),
              404, true, false, true, 5);
  const Bucket bucket;
  const Quota quota;
  const Balance all{LimitKind::quota, Scope::channel, 1, 2, 3, 4, 5, &bucket, &quota};
  EXPECT_EACH((all.kind, all.scope, all.limit, all.used, all.remaining, all.wait, all.resets_at,
               all.bucket, all.quota),
              LimitKind::quota, Scope::channel, 1, 2, 3, 4, 5, &bucket, &quota);
  EXPECT_EACH((options.clock.get(), options.observers.size()), &gate.clock(), 2);

  const std::map<Outcome, std::string_view> names = {
      {Outcome::allowed, "allowed"},
      {Outcome::rate_limited, "rate_limited"},
      {Outcome::quota_exhausted, "quota_exhausted"},
      {Outcome::too_expensive, "too_expensive"},
      {Outcome::disallowed, "disallowed"},
      {Outcome::unauthenticated, "unauthenticated"},
      {Outcome::bad_request, "bad_request"},
      {Outcome::no_route, "no_route"},
      {Outcome::store_unavailable, "store_unavailable"}};
  for (const auto& [outcome, name] : names) {
    EXPECT_EACH((to_string(outcome), kOutcomeNames[static_cast<std::size_t>(outcome)]), name, name);
  }
}

TEST_F(Gates, ADecisionTellsAll) {
  const Admission admission = gate.admit({"acme"}, "maps", Tile{4});
  const Decision made = admission;
  EXPECT_EACH((made.outcome(), made.allowed(), made.unenforced(), made.degraded(), made.reason(),
               made.scope(), made.retry_after(), made.wait(), made.ceiling(), made.price()),
              Outcome::allowed, true, std::nullopt, false, "", Scope::consumer, std::nullopt, 0,
              std::nullopt, Price{4, 8});
  EXPECT_EACH((made.consumer(), made.consumer_id(), made.tier(), made.rule(), made.domain(),
               made.channel(), made.kind(), made.zoom(), made.store_latency(), made.time()),
              "acme", "id-1", "Gold", "default/all-day", "maps", "", RequestKind::tile, 4, 0,
              kNoon * kSecond);
  EXPECT_EQ(&made.policy(), gate.policy().get());
  const Balances balances = made.balances();
  ASSERT_EQ(balances.size(), 2U);
  EXPECT_EACH((balances[0].kind, balances[0].remaining, balances[0].bucket->burst),
              LimitKind::bucket, 6, 10);
  EXPECT_EACH((balances[1].used, balances[1].resets_at, balances[1].quota->limit), 8, kJuly1, 30);
}

TEST_F(Gates, Refusals) {
  const auto status = [&](const Caller& caller, const char* domain, const MapRequest& request) {
    return http::status(gate.admit(caller, domain, request));
  };
  EXPECT_EQ(status({"acme"}, "nowhere", Tile{4}), 404);
  EXPECT_EQ(status({}, "maps", Tile{4}), 401);
  EXPECT_EQ(status({"guest", {}, "Shut"}, "maps", Tile{4}), 403);
  EXPECT_EQ(gate.admit({"acme"}, "maps", Tile{11}).ceiling(), 10);
  EXPECT_EQ(gate.admit({"acme"}, "maps", MapRequest(RequestKind::coverage)).reason(),
            "No coverages.");
  EXPECT_EQ(status({"guest", {}, "Small"}, "maps", Tile{4}), 200);
  EXPECT_EQ(gate.admit({"guest", {}, "Small"}, "maps", Tile{4}).outcome(),
            Outcome::quota_exhausted);

  EXPECT_EQ(status({"acme"}, "maps", Tile{8}), 200);
  const Admission refused = gate.admit({"acme"}, "maps", Tile{5});
  EXPECT_EACH((refused.outcome(), refused.retry_after(), refused.wait()), Outcome::rate_limited, 3,
              3 * kSecond);
  Headers headers;
  const auto add = [&](std::string_view name, std::string_view value) {
    headers.emplace(name, value);
  };
  http::for_each_header(refused, add);
  EXPECT_EACH(
      (headers["Retry-After"], headers["X-RateLimit-Limit"], headers["X-RateLimit-Remaining"],
       headers["X-RateLimit-Cost"], headers["X-RateLimit-Policy"], headers["Cache-Control"]),
      "3", "10", "2", "5", "Gold", "no-store");
  EXPECT_EACH((headers["X-Quota-Limit"], headers["X-Quota-Used"], headers["X-Quota-Remaining"],
               headers["X-Quota-Cost"], headers["X-Quota-Reset"]),
              "30", "16", "14", "10", "2026-07-01T00:00:00Z");
  http::for_each_header(refused, add, "https://app.example");
  EXPECT_EQ(headers["Access-Control-Allow-Origin"], "https://app.example");
}

TEST_F(Gates, SettlingLowersTheChargeOnce) {
  const auto settled = [&](const Result& result) {
    Admission first = gate.admit({"acme"}, "maps", Tile{2});
    Admission moved = std::move(first);
    first = std::move(moved);
    first.settle(result);
    first.settle({500, true, false});
    return first.price();
  };
  EXPECT_EQ(settled({}), (Price{2, 4}));
  EXPECT_EQ(settled({503}), (Price{2, 0}));
  EXPECT_EQ(settled({200, true, false}), (Price{0, 0}));
  EXPECT_EQ(settled({200, false, true, true}), (Price{1, 1}));
  EXPECT_EQ(settled({200, false, true, false, 3}), (Price{2, 3}));
  const Decision balance = gate.balance({"acme"}, "maps");
  EXPECT_EACH((balance.balances()[0].used, balance.balances()[1].used), 7, 8);
}

TEST_F(Gates, ObserversHearEachEvent) {
  gate.admit({"acme"}, "maps", Tile{8}).settle({500});
  gate.admit({"acme"}, "maps", Tile{8});
  PolicyDefinition next = definition();
  next.defaults.enforce_percent = 0;
  next.defaults.adjust_estimate = [](const MapRequest&, Estimate& made) { made.price.quota = 1; };
  gate.replace_policy(Policy::build(next).value());
  EXPECT_EQ(log->events, (std::vector<std::string>{"policy", "allowed", "refund 16", "rate_limited",
                                                   "refused acme a tile", "policy"}));
  const Admission spared = gate.admit({"acme"}, "maps", Tile{8});
  EXPECT_EACH((spared.allowed(), spared.unenforced(), spared.price()), true, Outcome::rate_limited,
              Price{8, 1});
}

TEST_F(Gates, ACallbackWaitsForTheStore) {
  const auto store = std::make_shared<LateStore>();
  const Gate late(policy, store);
  std::optional<Admission> answer;
  const Gate::Callback keep = [&](Admission admission) { answer = std::move(admission); };
  late.admit({"acme"}, "maps", Tile{4}, keep);
  EXPECT_FALSE(answer);
  std::exchange(store->answer, nullptr)();
  EXPECT_EACH((answer.value().price().quota, late.store().activity().degraded_charges), 8, 3);
}

TEST_F(Gates, ReadsFailOpenAndWritesClosed) {
  const Gate down(policy, std::make_shared<DownStore>());
  const Admission read = down.admit({"acme"}, "maps", Tile{4});
  EXPECT_EACH((read.allowed(), read.degraded(), down.store().may_wait(), down.store().admin()),
              true, true, true, nullptr);
  PolicyDefinition standard = definition();
  standard.defaults.cost_model = nullptr;
  int status = 0;
  Gate(Policy::build(standard).value(), std::make_shared<DownStore>())
      .admit({"acme"}, "maps", RequestKind::write,
             [&](Admission write) { status = http::status(write); });
  EXPECT_EQ(status, 503);
}

}  // namespace released
