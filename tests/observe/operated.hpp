#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/temp_dir.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::test {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

/// 2026-06-10T12:00:00Z
inline constexpr Micros kNoon = 1'781'092'800 * kSecond;

/// Tiles of zoom 14 cost 4, and those of zoom 18 cost 1.
inline constexpr const char* kMapDomain = R"(
domains:
  - {name: map, channels: [{name: tiles, url_path: "/{z}/{x}/{y}.png"}, {name: wms, url_path: /wms, protocol: ows}]}
)";

/// Refuses everyone.
inline constexpr const char* kSuspended =
    "default_tier: None\nquota_tier: [{name: None, limit: 0, limit_unit: month}]";

inline std::uint64_t events_in(const std::vector<Json>& records) {
  std::uint64_t count = 0;
  for (const Json& record : records) count += record.value("count", 0U);
  return count;
}

inline std::string contents(const fs::path& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

/// For what another thread or process does. Gives up after a minute.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

inline pid_t start_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  return child;
}

inline bool succeeds(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

inline std::ptrdiff_t thread_count() {
  return std::distance(fs::directory_iterator("/proc/self/task"), {});
}

/// A filter on a policy file, with a fake clock and, unless a test says so, no thread.
class Operated : public ::testing::Test {
 protected:
  Operated() {
    options.gate.clock = clock;
    options.start_threads = false;
  }

  void write_policy(const std::string& text) const {
    std::ofstream(policy_path) << text << kMapDomain;
  }

  http::Filter open_another(const std::string& store = "memory:") const {
    auto opened = http::Filter::open(policy_path, store, options);
    if (!opened.ok()) throw std::runtime_error(opened.status().ToString());
    return *std::move(opened);
  }

  void open(const std::string& policy) {
    write_policy(policy);
    filter = open_another();
  }

  http::Admission get(std::string_view consumer, std::string_view target = "/14/1/2.png",
                      const std::vector<http::Field>& headers = {}) const {
    return filter->admit({"GET", target, headers, {}, Address::parse("192.0.2.10"), consumer});
  }

  /// Those of every day, in one folder within the audit folder.
  std::vector<Json> records(const fs::path& partition) const {
    std::vector<Json> found;
    if (!fs::exists(audit / partition)) return found;
    for (const auto& day : fs::directory_iterator(audit / partition)) {
      std::ifstream lines(day.path());
      for (std::string line; std::getline(lines, line) && !lines.eof();) {
        found.push_back(Json::parse(line));
      }
    }
    return found;
  }

  /// The value of one series; -1 if a scrape lacks it.
  double sample(const std::string& series) const {
    const std::string text = filter->metrics().value();
    const std::size_t start = text.find('\n' + series + ' ');
    return start == text.npos ? -1 : std::stod(text.substr(start + series.size() + 2));
  }

  TempDir folder;
  const std::string policy_path = folder.path("policy.yaml");
  const fs::path audit = folder.path("audit");
  const std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(kNoon);
  http::FilterOptions options;
  std::optional<http::Filter> filter;
};

}  // namespace tilegate::test
