#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/simulate/tables.hpp"

namespace tilegate::cli {

struct Finding {
  std::string expectation;
  std::optional<double> value;  ///< None if it names nobody who made a request.
  bool is_percent = false;
  bool met = false;

  /// `found 12.5%`
  std::string found_text() const;
  Json json() const;
};

/// A claim about a simulation's result, such as `viewer.refused == 0`.
class Expectation {
 public:
  /// Bad usage if it cannot be read.
  Expectation(const std::string& text, bool with_baseline);

  Finding check(const std::vector<const CallerRecord*>& callers) const;

 private:
  bool covers(const CallerRecord& caller) const;
  bool holds_for(double value) const;

  std::string text_;
  std::string who_;  // Empty is everyone.
  std::optional<Network> network_;
  std::string measure_;
  std::string comparison_;
  double bound_ = 0;
  bool is_percent_ = false;
};

}  // namespace tilegate::cli
