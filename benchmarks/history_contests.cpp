// What the usage history costs a request, and how long a report takes.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <utility>
#include <vector>

#include "admin/history.hpp"
#include "store/history/history_store.hpp"
#include "support/resident_bytes.hpp"
#include "support/temp_dir.hpp"
#include "tiered_gate.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/observe/usage_history.hpp"
#include "tilegate/policy/api_key.hpp"
#include "tilegate/store/open_store.hpp"

#ifdef TILEGATE_REDIS_CONTESTS
#include "support/redis_server.hpp"
#endif

namespace tilegate::bench {
namespace {

constexpr std::size_t kReportedConsumers = 100'000;

/// A filter on a file store, with the history if it is asked for.
struct FilterOnFile {
  explicit FilterOnFile(bool keeps_history, bool with_metrics = true) {
    PolicyDefinition definition = tiered_policy(kConsumers);
    for (Consumer& each : definition.consumers) each.api_keys = {digest_api_key(each.name)};
    definition.domains[0].channels = {{"tiles", "/tiles/{layers}/{z}/{x}/{y}.png"}};
    const auto store = open_store(fmt::format("file:{}?history={}", folder.path("counters"),
                                              keeps_history ? "on" : "off"))
                           .value();
    GateOptions options = metrics_if(with_metrics);
    if (keeps_history) options.observers.push_back(UsageHistory::open(*store).value());
    filter.emplace(std::make_shared<Gate>(Policy::build(definition).value(), store, options));
  }

  bool admits(std::string_view key, std::string_view target) const {
    const std::array<http::Field, 2> headers = {{{"Host", "maps.example"}, {"X-Api-Key", key}}};
    const http::Admission admission = filter->admit({"GET", target, headers});
    admission.for_each_header(
        [](std::string_view /*name*/, std::string_view value) { benchmark::DoNotOptimize(value); });
    return !admission.answered();
  }

  test::TempDir folder;
  std::optional<http::Filter> filter;
};

Contestant filter_on_file(bool keeps_history, bool with_metrics = true) {
  return [=] {
    return over_names(kConsumers, [site = std::make_shared<FilterOnFile>(
                                       keeps_history, with_metrics)](std::string_view key) {
      return site->admits(key, "/tiles/roads/14/8800/5373.png");
    });
  };
}

/// By the whole process's CPU time, which includes the thread that writes. Each turn lasts for
/// several of its writes.
Finding measure_history_with_writing(const Effort& effort) {
  const auto nanoseconds_each = [&](bool keeps_history) {
    const Names names(kConsumers);
    double requests = 0;
    const FilterOnFile site(keeps_history);
    const std::clock_t ready = std::clock();
    const auto end = std::chrono::steady_clock::now() +
                     std::chrono::duration<double>(40 * effort.seconds_a_turn);
    std::string key = name_of(0);
    for (; std::chrono::steady_clock::now() < end; requests += kConsumers) {
      for (std::size_t i = 0; i < kConsumers; ++i) {
        names.spell(i, key);
        site.admits(key, "/tiles/roads/14/8800/5373.png");
      }
    }
    return static_cast<double>(std::clock() - ready) * 1e9 / CLOCKS_PER_SEC / requests;
  };
  std::vector<double> ratios(static_cast<std::size_t>(effort.rounds / 3));
  for (double& ratio : ratios) ratio = nanoseconds_each(true) / nanoseconds_each(false);
  return {Goal::at_most, std::nullopt, median(ratios)};
}

Finding measure_history_memory(const Effort& effort) {
  const FilterOnFile site(true);
  for (std::size_t i = 0; i < kConsumers; ++i) site.admits(name_of(i), "/tiles/roads/14/0/0.png");
  const std::int64_t before = test::resident_bytes();
  std::int64_t most = before;
  const std::size_t requests = 100'000 * static_cast<std::size_t>(effort.rounds);
  for (std::size_t i = 0; i < requests; ++i) {
    site.admits(name_of(i % kConsumers), fmt::format("/tiles/{:0100}/14/0/0.png", i));
    if (i % 1000 == 0) most = std::max(most, test::resident_bytes());
  }
  return {Goal::at_most, std::nullopt, static_cast<double>(most - before) / 1e6,
          fmt::format("{} names", requests)};
}

/// Every consumer has a bill, and a row for each of 30 days. With fewer rounds, fewer days.
Finding measure_history_report(const Effort& effort, const std::string& url) {
  constexpr std::size_t kLayers = 20;  // Of the consumer that is reported.
  const int days = std::min(2 * effort.rounds, 30);
  const auto store = open_store(url).value();
  const auto policy = Policy::build(tiered_policy(kReportedConsumers)).value();
  const auto clock = std::make_shared<FakeClock>(1'782'820'800 * kSecond);  // 2026-06-30T12:00:00Z
  const Gate gate(policy, store, {clock});
  for (std::size_t i = 0; i < kReportedConsumers; ++i) gate.admit({name_of(i)}, "cadastre", kTile);
  for (int day = 1; day <= days; ++day) {
    std::vector<detail::HistoryEntry> entries;
    entries.reserve(kReportedConsumers + kLayers);
    for (std::size_t i = 0; i < kReportedConsumers + kLayers - 1; ++i) {
      const std::size_t layer = i < kReportedConsumers ? 0 : i - kReportedConsumers + 1;
      entries.push_back({Month::of(2026, 6),
                         name_of(layer == 0 ? i : 0),
                         absl::CivilDay(2026, 6, day),
                         "cadastre",
                         "",
                         "allowed",
                         fmt::format("layer-{}", layer),
                         false,
                         {1, 1, 4}});
    }
    const absl::Status status = store->history_store()->add(entries);
    if (!status.ok()) throw std::runtime_error(status.ToString());
  }

  admin::HistoryQuery query = {{admin::HistoryColumn::day, admin::HistoryColumn::layer}};
  query.consumer = name_of(0);
  const auto start = std::chrono::steady_clock::now();
  const std::size_t rows = admin::report_history(*policy, *store, query, clock->now()).rows.size();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  if (rows < kLayers * static_cast<std::size_t>(days)) throw std::logic_error("rows are missing");
  return {Goal::at_most, 1, taken.count(), fmt::format("{} rows, {} days", rows, days)};
}

}  // namespace

void add_history_contests(Measurements& all) {
  all.push_back(measurement_of({"history: filter on a file, on / off", Goal::at_most, 1.1,
                                filter_on_file(true), filter_on_file(false)}));
  all.push_back(measurement_of({"history: the same, no metrics", Goal::at_most, 1.1,
                                filter_on_file(true, false), filter_on_file(false, false)}));
  all.push_back({"history: with the thread that writes, on / off", measure_history_with_writing});
  all.push_back({"history: MB for ever new layer names", measure_history_memory});
  all.push_back({"history: seconds to report 1 of 100k, file", [](const Effort& effort) {
                   const test::TempDir folder;
                   return measure_history_report(effort,
                                                 "file:" + folder.path("counters") + "?history=on");
                 }});
#ifdef TILEGATE_REDIS_CONTESTS
  all.push_back({"history: seconds to report 1 of 100k, Redis", [](const Effort& effort) {
                   const testing_support::RedisServer server;
                   return measure_history_report(effort, server.url() + "&clock=caller&history=on");
                 }});
#endif
}

}  // namespace tilegate::bench
