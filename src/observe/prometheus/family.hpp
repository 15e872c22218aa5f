#pragma once

#include <prometheus/metric_family.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/yaml_text.hpp"
#include "tilegate/policy/detail/plan.hpp"

namespace tilegate::detail {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using Families = std::vector<prometheus::MetricFamily>;

/// A name as a label's value. One byte that is not UTF-8 would fail the whole scrape.
inline std::string label_text(std::string_view name) {
  const std::string text(name);
  return policy_file::is_utf8(text) ? text : header_text(name);
}

/// The series of one counter or gauge. Each set of labels makes one, for a repeat fails a scrape.
class Family {
 public:
  static Family counter(const char* name, const char* help) {
    return Family({name, help, prometheus::MetricType::Counter, {}});
  }
  static Family gauge(const char* name, const char* help) {
    return Family({name, help, prometheus::MetricType::Gauge, {}});
  }

  Family& add(Labels labels, std::uint64_t amount) {
    values_[std::move(labels)] += amount;
    return *this;
  }
  void set(Labels labels, std::int64_t value) {
    values_[std::move(labels)] = static_cast<std::uint64_t>(value);
  }

  /// Only once.
  void move_to(Families& families) {
    for (const auto& [labels, value] : values_) {
      prometheus::ClientMetric& series = family_.metric.emplace_back();
      series.label = labels;
      series.counter.value = series.gauge.value = static_cast<double>(value);
    }
    if (!values_.empty()) families.push_back(std::move(family_));
  }

 private:
  explicit Family(prometheus::MetricFamily family) : family_(std::move(family)) {}

  prometheus::MetricFamily family_;
  std::map<Labels, std::uint64_t> values_;
};

}  // namespace tilegate::detail
