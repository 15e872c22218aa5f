#pragma once

// Runs tests/data/tiers.jsonl and reloads.jsonl against any store, through the loader, the gate and
// the headers. Needs `tilegate::tilegate` and nlohmann-json.

#include <absl/time/time.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "tilegate/gate.hpp"
#include "tilegate/http/headers.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::testing_support {

/// Makes an empty store for one case. The store must take the time from its charges.
using StoreFactory = std::function<std::shared_ptr<CounterStore>()>;

/// One consumer's rules, and its requests of cost 1.
class RecordedCase {
 public:
  explicit RecordedCase(std::shared_ptr<CounterStore> store)
      : gate_(*Policy::build({}), std::move(store), {clock_}) {}

  void run(const nlohmann::json& recorded) {
    if (recorded.contains("rules")) set_rules(recorded.at("rules"));
    const nlohmann::json& steps = recorded.at(recorded.contains("steps") ? "steps" : "requests");
    for (std::size_t i = 0; i < steps.size(); ++i) {
      SCOPED_TRACE(recorded.at("name").get<std::string>() + ", step " + std::to_string(i + 1));
      if (steps[i].contains("set_rules")) {
        set_rules(steps[i].at("set_rules"));
      } else {
        request(steps[i]);
      }
    }
  }

 private:
  void set_rules(const nlohmann::json& rules) {
    const auto policy =
        parse_policy(R"({"security": [{"name": "acme", "rate_limiting": )" + rules.dump() + "}]}");
    ASSERT_TRUE(policy.ok()) << policy.status();
    gate_.replace_policy(*policy);
  }

  void request(const nlohmann::json& step) {
    absl::Time at;
    ASSERT_TRUE(
        absl::ParseTime(absl::RFC3339_full, step.at("at").get<std::string>(), &at, nullptr));
    clock_->set(absl::ToUnixMicros(at));
    const std::optional<Address> address = Address::parse(step.at("ip").get<std::string>());
    ASSERT_TRUE(address.has_value());

    const Admission admission = gate_.admit({"acme", address}, "default", RequestKind::other);
    std::map<std::string, std::string> headers;
    http::for_each_header(admission, [&](std::string_view name, std::string_view value) {
      headers.emplace(name, value);
    });

    const nlohmann::json& expect = step.at("expect");
    const auto expected = [&](const char* field) {
      return expect.contains(field) && !expect.at(field).is_null() ? expect.at(field).dump() : "";
    };
    EXPECT_EQ(to_string(admission.outcome()), expect.at("outcome").get<std::string>());
    EXPECT_EQ(headers["X-RateLimit-Limit"], expected("limit"));
    EXPECT_EQ(headers["X-RateLimit-Remaining"], expected("remaining"));
    // Where the clock has stepped back, a case leaves the wait open.
    if (admission.allowed() || expect.contains("retry_after_s")) {
      EXPECT_EQ(headers["Retry-After"], expected("retry_after_s"));
    }
  }

  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>();
  Gate gate_;
};

/// Runs each case of a file in tests/data on a store of its own.
inline void run_recorded_cases(const std::string& file, const StoreFactory& make_store) {
  std::ifstream lines(TILEGATE_TEST_DATA "/" + file);
  int cases = 0;
  for (std::string line; std::getline(lines, line); ++cases) {
    RecordedCase(make_store()).run(nlohmann::json::parse(line));
  }
  EXPECT_GT(cases, 0) << "no case in " << file;
}

}  // namespace tilegate::testing_support
