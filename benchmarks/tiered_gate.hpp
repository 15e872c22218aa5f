#pragma once

// The policy and the requests with which the gate is measured.

#include <cstddef>
#include <memory>
#include <string_view>

#include "tilegate/observe/metrics.hpp"
#include "tilegate/tilegate.hpp"
#include "workload.hpp"

namespace tilegate::bench {

inline constexpr std::size_t kConsumers = 10'000;
inline constexpr Tile kTile = {14, 8800, 5373};

/// Headers take as long to write as their numbers are.
inline Allowance everyday_limits() {
  return {Bucket{Rate::per_second(100'000), 100'000}, {{100'000'000}}};
}

inline void ignore_header(std::string_view /*name*/, std::string_view value) {
  benchmark::DoNotOptimize(value);
}

inline PolicyDefinition tiered_policy(std::size_t consumers,
                                      const Allowance& allowance = roomy_allowance()) {
  PolicyDefinition definition;
  for (const char* tier : {"Bronze", "Silver", "Gold"}) {
    definition.tiers.push_back({tier, always(allowance)});
  }
  for (std::size_t i = 0; i < consumers; ++i) {
    definition.consumers.push_back({name_of(i), {definition.tiers[i % 3].name}});
  }
  definition.anonymous.entitlement.tier = "Bronze";
  definition.domains = {{"cadastre"}, {"imagery"}};
  return definition;
}

inline std::shared_ptr<Gate> gate_of(PolicyDefinition definition, GateOptions options = {}) {
  return std::make_shared<Gate>(Policy::build(std::move(definition)).value(),
                                std::make_shared<MemoryStore>(), std::move(options));
}

/// Observers that count every consumer, or none.
inline GateOptions metrics_if(bool wanted) {
  MetricsOptions metrics;
  metrics.capacity = kConsumers;
  GateOptions options;
  if (wanted) options.observers = {Metrics::open(metrics).value()};
  return options;
}

/// Each consumer in turn asks for a tile.
inline Contestant gate_with(std::size_t consumers, const Allowance& allowance = roomy_allowance(),
                            bool admits = true) {
  return [=] {
    const auto admit = [gate =
                            gate_of(tiered_policy(consumers, allowance))](std::string_view name) {
      return gate->admit({name}, "cadastre", kTile).allowed();
    };
    return over_names(consumers, admit, admits);
  };
}

}  // namespace tilegate::bench
