#pragma once

#include <prometheus/metric_family.h>

#include <cmath>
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

  /// Its amounts are microseconds, and are shown as seconds.
  Family in_seconds() && {
    divisor_ = kSecond;
    return std::move(*this);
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
      series.counter.value = series.gauge.value = static_cast<double>(value) / divisor_;
    }
    if (!values_.empty()) families.push_back(std::move(family_));
  }

 private:
  explicit Family(prometheus::MetricFamily family) : family_(std::move(family)) {}

  prometheus::MetricFamily family_;
  double divisor_ = 1;
  std::map<Labels, std::uint64_t> values_;
};

/// A histogram of times. `counts` has one more item than `bounds`; the rest is in microseconds.
template <typename Counts, typename Bounds>
prometheus::MetricFamily histogram_of_times(const char* name, const char* help,
                                            const Counts& counts, const Bounds& bounds,
                                            std::uint64_t sum) {
  const auto in_seconds = [](auto micros) { return static_cast<double>(micros) / kSecond; };
  prometheus::ClientMetric series;
  auto& histogram = series.histogram;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    histogram.sample_count += counts[i];
    histogram.bucket.push_back(
        {histogram.sample_count, i < bounds.size() ? in_seconds(bounds[i]) : HUGE_VAL});
  }
  histogram.sample_sum = in_seconds(sum);
  return {name, help, prometheus::MetricType::Histogram, {series}};
}

}  // namespace tilegate::detail
