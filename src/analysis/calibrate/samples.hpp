#pragma once

// The response times of logs, kept in memory that does not grow with their length.

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "analysis/sandbox.hpp"
#include "analysis/traffic/request.hpp"
#include "tilegate/cost/detail/layer_groups.hpp"

namespace tilegate::analysis {

inline constexpr int kFeatureQuery = -1;

/// Requests that the formulas tell apart by their size and place alone.
struct RenderKind {
  std::string channel;
  std::vector<std::string> layers;  ///< Sorted, and as the policy spells those that it lists.
  int zoom = 0;                     ///< `kFeatureQuery` for features.

  friend bool operator<(const RenderKind& a, const RenderKind& b) {
    return std::tie(a.channel, a.layers, a.zoom) < std::tie(b.channel, b.layers, b.zoom);
  }
};

struct RenderTimes {
  struct Sample {
    MapRequest request;  ///< Without its layers.
    double seconds = 0;
  };

  std::uint64_t requests = 0;
  std::vector<Sample> samples;  ///< A uniform random sample of them.

  /// How many requests each sample stands for.
  double weight() const {
    return static_cast<double>(requests) / static_cast<double>(samples.size());
  }
};

using DomainTimes = std::map<RenderKind, RenderTimes>;

struct SplitTimes {
  DomainTimes kept;
  DomainTimes held_out;
};

/// Holds out every fifth sample.
SplitTimes split(const DomainTimes& times);

std::uint64_t requests_in(const DomainTimes& times);

class TimeSamples {
 public:
  /// An empty `channel` selects all.
  TimeSamples(const Sandbox& sandbox, std::string channel);

  void add(const RecordedRequest& request);

  const std::map<std::string, DomainTimes>& by_domain() const { return domains_; }
  /// How many requests were of no use, by the reason.
  const std::map<std::string_view, std::uint64_t>& left_out() const { return left_out_; }

 private:
  /// Returns why the request is of no use, or nothing.
  std::string_view take(const RecordedRequest& request);
  void keep(RenderTimes& times, RenderTimes::Sample sample);
  std::string spelling(const std::string& domain, std::string_view layer) const;

  const Sandbox& sandbox_;
  std::string channel_;
  std::map<std::string, detail::LayerCosts> listed_layers_;  // By domain.
  std::map<std::string, DomainTimes> domains_;
  std::map<std::string_view, std::uint64_t> left_out_;
  std::size_t kinds_ = 0;
  std::size_t samples_ = 0;
  std::size_t most_of_kind_ = 1000;
  std::vector<http::Field> fields_;
  std::mt19937_64 engine_;  // Seeded alike in every run.
};

}  // namespace tilegate::analysis
