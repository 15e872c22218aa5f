#pragma once

#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "tilegate/store/conformance/charges.hpp"
#include "tilegate/tilegate.hpp"

namespace tilegate::test {

using conformance::bucket_of;
using conformance::quota_of;
using conformance::utc;
using Headers = std::map<std::string, std::string>;

inline Address ip(std::string_view text) { return Address::parse(text).value(); }
inline Network net(std::string_view text) { return Network::parse(text).value(); }

/// Takes a tile's `x` for its price, and its `y`, if given, for the bucket's.
class StatedCost final : public CostModel {
 public:
  Estimate estimate(const MapRequest& request) const noexcept override {
    if (request.kind == RequestKind::coverage) return {{}, "The size is not known."};
    return {{request.tile.y != 0 ? request.tile.y : request.tile.x, request.tile.x}};
  }
};

inline MapRequest costing(Units cost, Units bucket = 0) { return Tile{0, cost, bucket}; }

/// The consumer `acme` on the tier `Gold`, and the domains `maps` and `imagery`.
inline PolicyDefinition gold(Allowance allowance) {
  PolicyDefinition definition;
  definition.tiers = {{"Gold", always(std::move(allowance))}};
  definition.consumers = {{"acme", {"Gold"}}};
  definition.domains = {{"maps"}, {"imagery"}};
  definition.defaults.cost_model = std::make_shared<StatedCost>();
  return definition;
}

inline std::shared_ptr<const Policy> build(PolicyDefinition definition) {
  return Policy::build(std::move(definition)).value();
}

inline Headers headers_of(const Decision& decision, std::string_view origin = {}) {
  Headers headers;
  http::for_each_header(
      decision,
      [&](std::string_view name, std::string_view value) {
        EXPECT_TRUE(headers.emplace(name, value).second) << name << " is sent twice";
      },
      origin);
  return headers;
}

class DownStore final : public CounterStore {
 public:
  Receipt charge(const Charge& /*charge*/) noexcept override { return {}; }
  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {
    ADD_FAILURE() << "nothing was charged";
  }
};

/// A gate on a fake clock.
struct World {
  explicit World(PolicyDefinition definition,
                 std::shared_ptr<CounterStore> store = std::make_shared<MemoryStore>(),
                 std::vector<std::shared_ptr<Observer>> observers = {})
      : gate(build(std::move(definition)), std::move(store), {clock, std::move(observers)}) {}

  Admission admit(Units cost, const Caller& caller = {"acme"}) const {
    return gate.admit(caller, "maps", costing(cost));
  }

  /// Through the policy's first channel, as the HTTP filter asks.
  Admission admit_on_channel(Units cost, const Caller& caller = {"acme"}) const {
    const auto held = gate.core().snapshot();
    const detail::ResolvedChannel& channel = held->policy->compiled().channels.at(0);
    const MapRequest request = costing(cost);
    detail::Inquiry inquiry = {caller, channel.domain, &request};
    inquiry.channel = &channel;
    return gate.core().decide(held, inquiry);
  }

  Units metered(Month month = Month::of(2026, 6)) const {
    Units total = 0;
    const std::vector<Usage> usage = gate.store().admin()->usage(month).value();
    for (const Usage& row : usage) total += row.used;
    return total;
  }

  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(utc(2026, 6, 30, 12));
  Gate gate;
};

}  // namespace tilegate::test
