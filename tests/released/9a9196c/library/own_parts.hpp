#pragma once

// A host's own clock, cost model, CRS resolver and observer.

#include <string>
#include <vector>

#include "tilegate/cost/cost_model.hpp"
#include "tilegate/cost/crs.hpp"
#include "tilegate/observe/observer.hpp"

namespace released {

using namespace tilegate;

inline constexpr UnixSeconds kJune1 = 1'780'272'000;  // Of 2026, in UTC.
inline constexpr UnixSeconds kJuly1 = kJune1 + 30 * 86'400;
inline constexpr UnixSeconds kNoon = kJune1 + 14 * 86'400 + 12 * 3600;  // Monday, 15 June.

class StoppedClock final : public Clock {
 public:
  Instant now() const noexcept override { return {kNoon * kSecond, 5 * kSecond}; }
};

/// A tile costs the bucket its zoom, and the bill twice that.
class ZoomCost final : public CostModel {
 public:
  Estimate estimate(const MapRequest& request) const noexcept override {
    if (request.kind == RequestKind::coverage) return {Price{}, "No coverages."};
    return {Price{request.tile.z, 2 * request.tile.z}};
  }
};

/// Knows one CRS, which is in kilometres and has its northing first.
class KilometreGrid final : public CrsResolver {
 public:
  std::optional<CrsFacts> describe(std::string_view code) const noexcept override {
    if (code != "EPSG:9999") return std::nullopt;
    return CrsFacts{1000, false, true};
  }
  std::optional<GeoBox> to_wgs84(std::string_view, const Box& box) const noexcept override {
    return GeoBox{box.min_x / 100, box.min_y / 100, box.max_x / 100, box.max_y / 100};
  }
};

class EventLog final : public Observer {
 public:
  void on_decision(const Decision& decision) noexcept override {
    events.emplace_back(to_string(decision.outcome()));
  }
  void on_refusal(const Decision&, const Caller& caller,
                  const MapRequest* request) noexcept override {
    events.push_back("refused " + std::string(caller.name) + " a " +
                     std::string(request != nullptr ? to_string(request->kind) : "request"));
  }
  void on_refund(const Decision&, Price refunded) noexcept override {
    events.push_back("refund " + std::to_string(refunded.quota));
  }
  void on_policy(const Policy&) noexcept override { events.emplace_back("policy"); }
  void on_reload_failure(const absl::Status&) noexcept override {
    events.emplace_back("reload failure");
  }

  std::vector<std::string> events;
};

}  // namespace released
