// Waiting through the HTTP filter, on a store that answers later.

#include <gmock/gmock.h>

#include <deque>

#include "http/fixture.hpp"
#include "support/temp_dir.hpp"

namespace tilegate::http {
namespace {

using testing::HasSubstr;

constexpr std::string_view kPooledPolicy = R"(
max_wait: 10s
cost: {zoom_weights: flat}
pools: [{name: renderer, slots: 1, max_wait: 2s}]
anonymous: {rate: 1, burst: 3}
domains:
  - name: maps
    pool: renderer
    cors: ["*"]
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
      - {name: ows, url_path: /ows, protocol: ows}
      - {name: overview, url_path: /overview.png, free: true}
      - {name: fonts, url_path: "/fonts/**", pool: none}
)";

class FilterThatWaits : public testing::Test {
 protected:
  using Answer = std::optional<Admission>;

  FilterThatWaits() {
    FilterOptions options;
    options.gate.clock = clock;
    options.start_threads = false;
    options.queue = std::make_shared<Queue>(QueueOptions{"", false, clock, false});
    options.on_log = [this](LogLevel, std::string_view line) { logged += line; };
    filter = Filter::open(folder.write("policy.yaml", std::string(kPooledPolicy)), store, options)
                 .value();
  }

  Answer& begin(std::string_view target, const WaitOptions& options = {},
                std::string_view method = "GET", const std::vector<Field>& headers = {}) {
    Answer& answer = answers.emplace_back();
    handle = filter->admit_or_wait({method, target, headers, {}, Address::parse("192.0.2.1")},
                                   options, [&](Admission given) { answer = std::move(given); });
    return answer;
  }

  Answer& get(std::string_view target, const WaitOptions& options = {}) {
    Answer& answer = begin(target, options);
    store->answer();
    return answer;
  }

  void pass(Micros duration) {
    clock->advance(duration);
    filter->queue()->run_due();
  }

  const test::TempDir folder;
  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(kChristmasNoon);
  std::shared_ptr<DistantStore> store = std::make_shared<DistantStore>();
  std::string logged;
  std::deque<Answer> answers;
  WaitHandle handle;
  std::optional<Filter> filter;
};

TEST_F(FilterThatWaits, OnlyWhatTheRendererServesTakesASlot) {
  const Answer& free = get("/overview.png");
  EXPECT_FALSE(free.value().answered());
  EXPECT_FALSE(get("/fonts/sans/0.pbf").value().answered());
  EXPECT_EQ(get("/.well-known/tilegate").value().status(), 200);
  EXPECT_EQ(get("/elsewhere").value().status(), 404);
  EXPECT_EQ(begin("/ows", {}, "OPTIONS",
                  {{"Origin", "https://example.org"}, {"Access-Control-Request-Method", "GET"}})
                .value()
                .status(),
            204);
  EXPECT_FALSE(get("/tiles/0/0/0.png"));
  EXPECT_FALSE(get("/overview.png"));
}

TEST_F(FilterThatWaits, OverloadIsToldInTheClientsOwnProtocolAlsoAfterACacheMiss) {
  get("/overview.png");
  const Answer& tile = get("/tiles/0/0/0.png");
  Answer& map = get("/ows?SERVICE=WMS&REQUEST=GetCapabilities", {kHour, true});
  Filter::wait_for_slot(std::move(map.value()), {},
                        [&](Admission given) { map = std::move(given); });
  pass(2 * kSecond);
  EXPECT_EQ(tile.value().status(), 429);
  EXPECT_THAT(std::string(tile->body()), HasSubstr(R"("error":"overloaded")"));
  EXPECT_THAT(std::string(map->body()), HasSubstr(R"(code="overloaded")"));
}

TEST_F(FilterThatWaits, CancellingBeforeTheStoreAnswersUndoesTheCharge) {
  const Answer& answer = begin("/tiles/0/0/0.png");
  handle.cancel();
  EXPECT_FALSE(answer);
  store->answer();
  EXPECT_EQ(answer.value().decision().outcome(), Outcome::cancelled);
  EXPECT_EQ(get("/tiles/0/0/0.png").value().decision().balances()[0].used, 1);
}

TEST_F(FilterThatWaits, PoolStillProtectsTheRendererWhileTheStoreIsDown) {
  store->down = true;
  EXPECT_TRUE(get("/tiles/0/0/0.png").value().decision().degraded());
  EXPECT_FALSE(get("/tiles/0/0/0.png"));
}

TEST_F(FilterThatWaits, AdmissionMayOutliveItsFilterAndWaitsEndWithIt) {
  Answer& holder = get("/tiles/0/0/0.png");
  const Answer& waiting = get("/tiles/0/0/0.png");
  filter.reset();
  EXPECT_EQ(waiting.value().decision().outcome(), Outcome::overloaded);
  holder->finish();
  handle.cancel();
}

TEST_F(FilterThatWaits, ReleasedCallTakesNoSlotAndIsLoggedOutsideTheRequest) {
  get("/overview.png");
  filter->upkeep();
  EXPECT_THAT(logged, testing::Not(HasSubstr("admit_or_wait")));
  EXPECT_FALSE(filter->admit({"GET", "/tiles/0/0/0.png"}).answered());
  EXPECT_THAT(logged, testing::Not(HasSubstr("admit_or_wait")));
  filter->upkeep();
  EXPECT_THAT(logged, HasSubstr("admit_or_wait"));
}

}  // namespace
}  // namespace tilegate::http
