#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/http/filter.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::http {

inline constexpr Micros kChristmasNoon = 1'798'200'000 * kSecond;  // 2026-12-25T12:00:00Z

/// An admission as a client would see it.
struct Reply {
  explicit Reply(const Admission& admission);

  /// Null if it is absent.
  std::optional<std::string> header(const std::string& name) const;
  nlohmann::json json() const { return nlohmann::json::parse(body); }

  bool answered;
  bool is_preflight;
  int status;
  std::map<std::string, std::string> headers;  ///< Repeats are joined with commas.
  std::string body;
  std::string consumer;
  std::string domain;
  std::string channel;
  Units cost;
};

/// A memory store that behaves as a remote one: it can be down, and it answers when told to.
class DistantStore final : public CounterStore {
 public:
  Receipt charge(const Charge& charge) noexcept override {
    return down ? Receipt(ChargeStatus::unavailable) : counters_.charge(charge);
  }
  void charge_async(const Charge& charge, Callback done) noexcept override {
    waiting_.emplace_back(charge, std::move(done));
  }
  void refund(const Charge& charge, const Receipt& receipt,
              const Refund& refund) noexcept override {
    counters_.refund(charge, receipt, refund);
  }

  void answer() {
    for (const auto& [waiting, done] : std::exchange(waiting_, {})) done(charge(waiting));
  }

  bool down = false;

 private:
  MemoryStore counters_;
  std::vector<std::pair<Charge, Callback>> waiting_;
};

class FilterTest : public testing::Test {
 protected:
  /// Puts a policy in force. `KEY(secret)` in it stands for that API key's digest.
  void load(std::string_view yaml);

  Reply send(const Request& request) const { return Reply(filter->admit(request)); }
  Reply get(std::string_view target, const std::vector<Field>& headers = {}) const {
    return send({"GET", target, headers, {}, peer});
  }
  Reply post(std::string_view target, std::string_view body,
             const std::vector<Field>& headers = {}) const {
    return send({"POST", target, headers, body, peer});
  }

  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>(kChristmasNoon);
  std::shared_ptr<CounterStore> store = std::make_shared<MemoryStore>();
  FilterOptions options;
  std::optional<Address> peer = Address::parse("192.0.2.10");
  std::optional<Filter> filter;
};

/// Three consumers on two domains, with a tile, an OWS and a free channel. Anonymous callers are
/// refused. More top-level keys may be appended.
inline const std::string kMapPolicy = R"(
quota_tier:
  - {name: Gold, rate: 100, burst: 1000, limit: 100000, limit_unit: month}
  - {name: Trial, rate: 100/minute, burst: 64, limit: 150, limit_unit: month}
security:
  - {name: acme, username: acme-login, quota_tier: Gold, api_key_sha256: [KEY(acme-secret)]}
  - {name: tiny, quota_tier: Trial, api_key_sha256: [KEY(tiny-secret)]}
  - {name: gone, quota_tier: Gold, is_active: false, api_key_sha256: [KEY(gone-secret)]}
domains:
  - name: cadastre
    bulk_url: https://example.org/bulk?a=1&b=2
    async_url: https://example.org/jobs
    channels:
      - {name: tiles, url_path: "/tiles/{z}/{x}/{y}{scale}.png"}
      - {name: keyed, url_path: "/k/{key}/{z}/{x}/{y}.png"}
      - {name: ows, url_path: /ows, protocol: ows}
      - {name: health, url_path: /healthz, free: true}
  - name: imagery
    cost: {zoom_weights: flat}
    channels:
      - {name: ortho, url_path: "/ortho/{z}/{x}/{y}.jpg"}
)";

inline const std::string kOpenMapPolicy = kMapPolicy + "anonymous: {quota_tier: Trial}\n";

/// Two domains in which every tile costs 1, and a tier for them. Consumers are to be appended.
inline const std::string kFlatPolicy = R"(
cost: {zoom_weights: flat}
quota_tier: [{name: Gold, rate: 100, burst: 1000, limit: 100, limit_unit: month}]
domains:
  - {name: basemap, channels: [{name: tiles, url_path: "/tiles/{z}/{x}/{y}.png"}]}
  - {name: imagery, channels: [{name: ortho, url_path: "/ortho/{z}/{x}/{y}.png"}]}
)";

/// The errors for which a policy is refused; empty if it is not.
std::string errors_in(std::string_view yaml);

}  // namespace tilegate::http
