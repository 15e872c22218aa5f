// tilegate/http and tilegate/observe.

#include "tilegate/http/filter.hpp"

#include <algorithm>
#include <iterator>

#include "library/own_parts.hpp"
#include "library/own_store.hpp"
#include "site.hpp"
#include "tilegate/http/request.hpp"
#include "tilegate/observe/audit_log.hpp"
#include "tilegate/observe/metrics.hpp"
#include "tilegate/observe/prometheus.hpp"
#include "tilegate/store/memory_store.hpp"

namespace released {

class Filters : public testing::Test {
 protected:
  static constexpr const char* kTile = "/tiles/3/1/2.png?key=test";

  static Headers headers_of(const http::Admission& admission) {
    Headers headers;
    admission.for_each_header(
        [&](std::string_view name, std::string_view value) { headers.emplace(name, value); });
    return headers;
  }

  static bool holds(std::string_view text, std::string_view part) {
    return text.find(part) != text.npos;
  }

  std::string acmes_audit_trail() const {
    std::ifstream file(site.path("audit/tenants/acme/2026-06-15.jsonl"));
    return {std::istreambuf_iterator<char>(file), {}};
  }

  Site site;
  std::shared_ptr<const Clock> clock = std::make_shared<StoppedClock>();
};

TEST_F(Filters, StructsKeepTheirOrder) {
  const std::vector<http::Field> fields = {{"name", "value"}};
  const http::Request all{"POST", "/ows", fields,    "body", Address::v4(1),
                          "acme", "Gold", "session", "maps", absl::Span<const http::Field>(fields),
                          "/api"};
  EXPECT_EACH((all.method, all.target, all.headers[0].name, all.body, all.peer->to_string(),
               all.consumer, all.tier, all.session, all.domain, all.parameters->at(0).value,
               all.api_path, http::Request{}.method),
              "POST", "/ows", "name", "body", "0.0.0.1", "acme", "Gold", "session", "maps", "value",
              "/api", "GET");
  const http::Quote quote{Outcome::no_route, "why", "maps", "ows", Tile{3}, Price{1, 2}, clock};
  EXPECT_EACH((quote.outcome, quote.detail, quote.domain, quote.channel, quote.request.tile.z,
               quote.price->quota, quote.anchor.get()),
              Outcome::no_route, "why", "maps", "ows", 3, 2, clock.get());
}

TEST_F(Filters, AdmitsSettlesAndRefuses) {
  http::Filter opened = http::Filter::open(site.policy()).value();
  http::Filter filter = std::move(opened);
  http::Admission served = filter.admit({"GET", kTile});
  EXPECT_EACH((served.answered(), served.status(), served.body(), served.decision().channel(),
               headers_of(served)["X-Quota-Used"]),
              false, 200, "", "tiles", "64");

  opened = std::move(filter);
  std::optional<http::Admission> refused;
  opened.admit({"GET", kTile}, [&](http::Admission answer) { refused = std::move(answer); });
  EXPECT_EACH((refused.value().answered(), refused->status(), headers_of(*refused)["Content-Type"]),
              true, 429, "application/problem+json");
  EXPECT_TRUE(holds(refused->body(), "quota_exhausted"));
  served.settle({500});
  EXPECT_EQ(opened.gate().balance({"acme"}, "maps").balances()[0].used, 0);

  EXPECT_EQ(opened.admit({"GET", "/tiles/31/0/0.png"}).status(), 400);
  EXPECT_TRUE(holds(opened.admit({"GET", "/.well-known/tilegate"}).body(), "tile_prices"));
  const std::vector<http::Field> preflight = {{"Origin", "https://app.example"},
                                              {"Access-Control-Request-Method", "GET"}};
  EXPECT_EQ(opened.admit({"OPTIONS", kTile, preflight}).status(), 204);
}

TEST_F(Filters, ReadsBodiesAndWhatTheHostResolved) {
  const http::Filter filter =
      http::Filter::open(site.policy(), std::make_shared<OwnStore>()).value();
  http::Request request{"POST", "/ows"};
  EXPECT_EACH((filter.needs_body(request), filter.needs_body({"GET", kTile})), true, false);
  request.body = "SERVICE=WFS&VERSION=2.0.0&REQUEST=GetFeature&TYPENAMES=roads&COUNT=500";
  request.consumer = "guest";
  request.tier = "Gold";
  const http::Quote quote = filter.quote(request);
  EXPECT_EACH((quote.outcome, quote.domain, quote.channel, quote.request.kind, quote.price),
              Outcome::allowed, "maps", "ows", RequestKind::features, Price{5, 5});

  const std::vector<http::Field> parsed = {{"SERVICE", "WMS"}, {"REQUEST", "GetCapabilities"}};
  request.parameters = parsed;
  request.api_path = "";
  request.domain = "spare";
  const http::Admission admission = filter.admit(request);
  const Decision& made = admission.decision();
  EXPECT_EACH((made.allowed(), made.tier(), made.domain(), made.kind()), true, "Gold", "spare",
              RequestKind::metadata);
}

TEST_F(Filters, EveryOptionTakesEffect) {
  const auto log = std::make_shared<EventLog>();
  std::vector<bool> reloads;
  const http::FilterOptions options{
      LoadOptions{nullptr, [](PolicyDefinition& read) { read.prices_path = "/prices"; }},
      GateOptions{clock, {log}},
      std::make_shared<KilometreGrid>(),
      200,
      10,
      MetricsOptions{site.path("metrics"), 16},
      AuditOptions{site.path("audit")},
      false,
      true,
      [&](const absl::Status& status, const Diagnostics&) { reloads.push_back(status.ok()); },
      false};
  EXPECT_TRUE(options.load.amend && options.gate.clock && options.crs_resolver &&
              options.on_reload);
  EXPECT_EACH((options.max_target_size, options.max_body_size, options.metrics->file,
               options.metrics->capacity, options.audit->folder, options.watch_policy,
               options.fall_back_to_last_policy, options.start_threads),
              200, 10, site.path("metrics"), 16, site.path("audit"), false, true, false);

  http::Filter filter = http::Filter::open(site.policy(), "memory:", options).value();
  EXPECT_EQ(filter.admit({"GET", "/prices"}).status(), 200);
  EXPECT_EQ(filter.admit({"GET", "/ows?" + std::string(200, 'a')}).status(), 414);
  EXPECT_EQ(filter.admit({"POST", "/ows", {}, "REQUEST=GetCapabilities"}).status(), 413);
  const http::Quote map = filter.quote({"GET",
                                        "/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetMap&LAYERS=a&"
                                        "WIDTH=256&HEIGHT=256&CRS=EPSG:9999&BBOX=0,0,10,10"});
  EXPECT_EQ(map.price, (Price{8, 8}));

  EXPECT_EQ(filter.admit({"GET", kTile}).status(), 200);
  EXPECT_EQ(filter.admit({"GET", kTile}).status(), 429);
  filter.upkeep();
  EXPECT_TRUE(holds(acmes_audit_trail(), "quota_exhausted"));
  EXPECT_TRUE(holds(filter.metrics().value(), "\"acme\""));

  EXPECT_TRUE(filter.reload().ok());
  site.write("policy.yaml", "timezone: Nowhere/Land");
  Diagnostics found;
  EXPECT_FALSE(filter.reload(&found).ok());
  EXPECT_EACH((found.has_errors(), reloads, log->events.back()), true,
              std::vector<bool>{true, false}, "reload failure");
  EXPECT_TRUE(http::Filter::open(site.policy(), std::make_shared<OwnStore>(), options).ok());
  EXPECT_FALSE(http::Filter::open(site.policy()).ok());
}

TEST_F(Filters, OverAGateWithTheHostsOwnObservers) {
  const std::shared_ptr<Metrics> metrics = Metrics::open().value();
  const AuditOptions options{site.path("audit"), 8, false, Metrics::open({"", 16}).value()};
  EXPECT_EACH((options.max_waiting, options.start_thread, options.metrics != nullptr), 8, false,
              true);
  const std::shared_ptr<AuditLog> audit = AuditLog::open(options).value();
  const auto gate =
      std::make_shared<Gate>(parse_policy(kPolicy).value(), std::make_shared<MemoryStore>(),
                             GateOptions{clock, {metrics, audit}});
  http::Filter filter(gate);
  EXPECT_FALSE(filter.reload().ok());
  const http::Admission served = http::Filter(gate, http::FilterOptions{}).admit({"GET", kTile});
  const http::Admission refused = filter.admit({"GET", kTile});

  // A host that wraps the observers passes each event on itself.
  metrics->on_decision(served.decision());
  metrics->on_refund(served.decision(), Price{1, 1});
  metrics->on_policy(*gate->policy());
  metrics->on_reload_failure(absl::InternalError("broken"));
  audit->on_refusal(refused.decision(), Caller{"acme"}, nullptr);
  audit->on_policy(*gate->policy());
  audit->on_reload_failure(absl::InternalError("broken"));
  EXPECT_EACH((audit->flush().ok(), audit->lost()), true, 0);
  const std::string trail = acmes_audit_trail();
  EXPECT_EQ(std::count(trail.begin(), trail.end(), '\n'), 2);

  metrics->sample(*gate);
  const std::string text = metrics->text(*gate).value();
  std::map<std::string, double> totals;
  for (const prometheus::MetricFamily& family : collect_metrics(*metrics, *gate)) {
    for (const auto& series : family.metric) totals[family.name] += series.counter.value;
  }
  EXPECT_EQ(totals["tilegate_decisions_total"], 3);
  EXPECT_TRUE(holds(text, "# TYPE tilegate_decisions_total counter"));
  EXPECT_EQ(kMetricsContentType, "text/plain; version=0.0.4; charset=utf-8");
}

}  // namespace released
