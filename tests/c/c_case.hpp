#pragma once

#include <gtest/gtest.h>
#include <tilegate.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "support/temp_dir.hpp"

namespace tilegate::test {

inline constexpr const char* kCPolicy = R"(
quota_tier: [{name: Gold, rate: 1/day, burst: 6400, limit: 10000, limit_unit: year}]
security: [{name: acme, id: customer-7, quota_tier: Gold}]
anonymous: {limit: 100, limit_unit: year}
domains:
  - name: map
    cost: {cache_hit: 1, max_features: 100}
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}
      - {name: ows, url_path: /ows, protocol: ows}
  - name: other
)";

using OwnedAdmission = std::unique_ptr<tilegate_admission, decltype(&tilegate_admission_free)>;

inline tilegate_text text(std::string_view view) { return {view.data(), view.size()}; }

/// What `= {.size = sizeof ...}` is to C.
template <class Struct>
Struct sized() {
  Struct zeroed{};
  zeroed.size = sizeof zeroed;
  return zeroed;
}

/// Copies and frees a string of the library's.
inline std::string take(char* string) {
  const std::unique_ptr<char, decltype(&tilegate_string_free)> owned(string, tilegate_string_free);
  return string != nullptr ? string : "(null)";
}

inline std::map<std::string, std::string> headers_of(const OwnedAdmission& admission) {
  std::map<std::string, std::string> found;
  std::size_t count = 0;
  const tilegate_field* headers = tilegate_admission_headers(admission.get(), &count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [name, value] = headers[i];
    EXPECT_EQ(std::string_view(name.data), std::string_view(name.data, name.size));
    EXPECT_EQ(std::string_view(value.data), std::string_view(value.data, value.size));
    found[name.data] = value.data;
  }
  return found;
}

inline tilegate_facts facts_of(const OwnedAdmission& admission) {
  auto facts = sized<tilegate_facts>();
  EXPECT_TRUE(tilegate_admission_facts(admission.get(), &facts));
  return facts;
}

/// Options for `kCPolicy`, and acme's request for a tile that costs 64.
class CInterface : public testing::Test {
 protected:
  CInterface() {
    options.policy_path = policy_path.c_str();
    request.target = text("/tiles/3/1/2.png");
    request.consumer = text("acme");
  }
  ~CInterface() override { tilegate_close(filter); }

  /// Returns the error, or `(null)`.
  std::string reopen() {
    tilegate_close(filter);
    char* error = nullptr;
    filter = tilegate_open(&options, &error);
    EXPECT_NE(filter == nullptr, error == nullptr);
    return take(error);
  }

  OwnedAdmission admit(const tilegate_request* given) {
    if (filter == nullptr) reopen();
    return {tilegate_admit(filter, given), tilegate_admission_free};
  }
  OwnedAdmission admit() { return admit(&request); }
  int status() { return tilegate_admission_status(admit().get()); }

  TempDir folder;
  std::string policy_path = folder.write("policy.yaml", kCPolicy);
  tilegate_options options = sized<tilegate_options>();
  tilegate_request request = sized<tilegate_request>();
  tilegate_filter* filter = nullptr;
};

}  // namespace tilegate::test
