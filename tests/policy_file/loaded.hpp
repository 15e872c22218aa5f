#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tilegate/policy/load.hpp"

namespace tilegate {

/// The result of a load, with each diagnostic as it is printed.
struct Loaded {
  std::shared_ptr<const Policy> policy;
  std::vector<std::string> errors;
  std::vector<std::string> warnings;

  static Loaded from_text(const std::string& text) {
    Diagnostics found;
    return {parse_policy(text, {&found, {}, "p"}), found};
  }
  static Loaded from_file(const std::string& path) {
    Diagnostics found;
    return {load_policy(path, {&found}), found};
  }

  const Policy& valid() const {
    if (!policy) throw std::runtime_error(testing::PrintToString(errors));
    return *policy;
  }

 private:
  Loaded(const absl::StatusOr<std::shared_ptr<const Policy>>& result, const Diagnostics& found)
      : policy(result.value_or(nullptr)) {
    for (const Diagnostic& each : found.all()) {
      EXPECT_FALSE(each.remedy.empty()) << each.cause;
      (each.severity == Severity::error ? errors : warnings).push_back(each.to_string());
    }
    EXPECT_EQ(result.ok(), errors.empty());
    EXPECT_EQ(result.status(), found.status());
  }
};

/// A policy whose second line has these keys of the tier T, from column 3.
inline std::string tier_with(const std::string& keys) {
  return "quota_tier: [{name: T,\n  " + keys + "}]\n";
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// Whether there is one message for each part, in order, that holds it.
inline testing::AssertionResult says(const std::vector<std::string>& messages,
                                     const std::vector<std::string>& parts) {
  if (std::equal(messages.begin(), messages.end(), parts.begin(), parts.end(), has)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected " << testing::PrintToString(parts) << " in "
                                     << testing::PrintToString(messages);
}

}  // namespace tilegate
