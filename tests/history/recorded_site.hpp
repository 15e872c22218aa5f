#pragma once

// A gate with a usage history that is written only when a test says so.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "admin/adjust.hpp"
#include "admin/error.hpp"
#include "admin/history.hpp"
#include "admin/text.hpp"
#include "support/redis_server.hpp"
#include "tilegate/gate.hpp"
#include "tilegate/observe/usage_history.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::history_test {

using admin::required;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline Micros at(const std::string& time) { return admin::parse_time(time).value(); }

/// A tile of `roads` costs 3, of `parcels` 7, and of any other layer 1.
inline constexpr const char* kLayeredPolicy = R"(
timezone: Europe/Zurich
security:
  - {name: acme, rate_limiting: {limit: 1000000, limit_unit: month}}
  - {name: Bolt Ltd, id: bolt, rate_limiting: {limit: 10, limit_unit: month}}
  - {name: gone, is_active: false}
anonymous: {rate_limiting: {limit: 100, limit_unit: day}}
cost:
  zoom_weights: flat
  cache_hit: 1
  layers: {roads: {factor: 3}, parcels: {factor: 7}, "*": {factor: 1}}
domains: [{name: map}, {name: imagery}]
)";

inline std::string file_url(const test::TempDir& folder) {
  return "file:" + folder.path("counters") + "?capacity=4096&anonymous_capacity=64&history=on";
}

/// One server process.
class RecordedSite {
 public:
  explicit RecordedSite(const std::string& url, const std::string& policy = kLayeredPolicy)
      : store(testing_support::must_open(url)),
        history(required(UsageHistory::open(*store, {false}))),
        gate(required(parse_policy(policy)), store, {clock, {history}}) {}

  Admission ask(std::string_view consumer, const std::vector<std::string>& layers = {},
                std::string_view domain = "map") const {
    MapRequest request(Tile{14});
    request.layers.assign(layers.begin(), layers.end());
    return gate.admit({consumer}, domain, request);
  }

  absl::StatusOr<admin::HistoryReport> report(const std::string& by,
                                              admin::HistoryQuery query = {}) const {
    query.by = admin::parse_history_columns(by);
    // A read follows this thread's refunds, which a report on Redis could overtake.
    gate.balance({"acme"}, "map");
    return admin::catch_errors(
        [&] { return admin::report_history(*gate.policy(), *store, query, clock->now()); });
  }

  /// What is in the store, each row as `consumer|cells...|requests|units`.
  std::vector<std::string> stored(const std::string& by,
                                  const admin::HistoryQuery& query = {}) const {
    std::vector<std::string> texts;
    const std::vector<admin::HistoryColumn> columns = admin::parse_history_columns(by);
    for (const admin::HistoryRow& row : required(report(by, query)).rows) {
      std::string text = row.consumer;
      for (const admin::HistoryColumn column : columns) text += "|" + row.cell(column);
      texts.push_back(fmt::format("{}|{}|{}", text, row.requests, row.units));
    }
    return texts;
  }

  /// The same after a flush.
  std::vector<std::string> rows(const std::string& by,
                                const admin::HistoryQuery& query = {}) const {
    admin::require(history->flush());
    return stored(by, query);
  }

  absl::StatusOr<admin::Adjustment> adjust(admin::Action action, Units units,
                                           std::optional<Month> period = {}) const {
    const admin::AdjustOptions options = {
        action, units, "acme", "map", "", "", period, scratch.path("audit"), "a ticket", "alice"};
    return admin::catch_errors(
        [&] { return admin::adjust(gate.policy(), *store, options, clock->now()); });
  }

  test::TempDir scratch;
  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(at("2026-06-10T12:00:00Z"));
  std::shared_ptr<CounterStore> store;
  std::shared_ptr<UsageHistory> history;
  Gate gate;
};

inline admin::HistoryQuery of_period(int year, int month) { return {{}, Month::of(year, month)}; }

inline admin::HistoryQuery of_days(const std::string& from, const std::string& to) {
  return {{}, {}, admin::parse_day(from), admin::parse_day(to)};
}

}  // namespace tilegate::history_test
