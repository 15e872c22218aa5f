#pragma once

// The least work that each deployed contest needs, with none of the library's generality: one
// route, one rule, no checks of the input, and no result but the verdict and the headers.

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "flat_floor.hpp"
#include "tiered_gate.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::bench {

/// A table that can grow, at one price and with no bill.
class FlatLedger {
 public:
  void anticipate(Key /*key*/) const {}
  bool charge(Key key, std::string_view /*name*/, int /*zoom*/) { return table_.admit(key); }

 private:
  FlatFloor<Table::indexed> table_{kConsumers};
};

/// The library's own price list and memory store, called as a gate must call any store.
class BillingLedger {
 public:
  void anticipate(Key key) const { store_->anticipate(OwnerKind::consumer, key, {}); }

  bool charge(Key key, std::string_view name, int zoom) const {
    Charge charge;
    charge.now = clock_.now();
    charge.price = prices_.estimate(Tile{zoom}).price;
    charge.meter = calendar_.month(charge.now.unix_seconds());
    Claim& claim = charge.claims.emplace_back();
    claim.owner.key = key;
    claim.owner.id = name;
    claim.counters = &counters_;
    claim.period_ends.push_back(calendar_.period(PeriodUnit::month, charge.now.unix_seconds()).end);
    return store_->charge(charge).status == ChargeStatus::charged;
  }

 private:
  std::shared_ptr<CounterStore> store_ = std::make_shared<MemoryStore>();
  StandardCostModel prices_;
  Counters counters_ = {"default", Key::of(KeyKind::counters, "default"), roomy_allowance()};
  SystemClock clock_;
  Calendar calendar_;
};

/// Keeps its policy alive against a reload, finds the consumer, and charges it.
template <typename Ledger>
class GateFloor {
 public:
  explicit GateFloor(bool with_metrics) : counts_(with_metrics ? kConsumers : 0) {
    for (std::size_t i = 0; i < kConsumers; ++i) {
      name_of(i).copy(policy_->names.emplace_back().data(), sizeof(Name));
      policy_->by_name[Key::of(KeyKind::consumer, name_of(i)).low] = i;
      policy_->by_api_key[start_of(digest_api_key(name_of(i)))] = i;
    }
  }

  bool admit_name(std::string_view name, int zoom) {
    const std::shared_ptr<const Listed> policy = policy_;
    const Key key = Key::of(KeyKind::consumer, name);
    ledger_.anticipate(key);
    const std::size_t consumer = policy->by_name.at(key.low);
    return charge(key, name, consumer, zoom) && view_of(policy->names[consumer]) == name;
  }

  bool admit_api_key(std::string_view api_key, int zoom) {
    const std::shared_ptr<const Listed> policy = policy_;
    const std::size_t consumer = policy->by_api_key.at(start_of(digest_api_key(api_key)));
    const std::string_view name = view_of(policy->names[consumer]);
    const bool allowed = charge(Key::of(KeyKind::consumer, name), name, consumer, zoom);
    // The five headers whose numbers change.
    for (const std::size_t number : {99'990U, 4U, 123'456U, 99'876'544U, 4U}) {
      const fmt::format_int text(number + consumer % 2);
      ignore_header({}, {text.data(), text.size()});
    }
    return allowed;
  }

 private:
  using Name = std::array<char, 32>;
  struct Hashed {
    std::size_t operator()(std::uint64_t hash) const { return hash; }
  };
  struct Listed {
    std::vector<Name> names;
    absl::flat_hash_map<std::uint64_t, std::size_t, Hashed> by_name;
    absl::flat_hash_map<std::uint64_t, std::size_t, Hashed> by_api_key;
  };
  struct alignas(64) Counts {
    std::atomic<std::uint64_t> allowed{0};
    std::array<std::atomic<std::uint64_t>, kMaxZoom + 1> units = {};
  };

  static std::string_view view_of(const Name& name) { return {name.data(), name.size()}; }
  static std::uint64_t start_of(const ApiKeyDigest& digest) {
    std::uint64_t start = 0;
    std::memcpy(&start, digest.data(), sizeof start);
    return start;
  }

  bool charge(Key key, std::string_view name, std::size_t consumer, int zoom) {
    if (counts_.empty()) return ledger_.charge(key, name, zoom);
    Counts& counts = counts_[consumer];
    std::atomic<std::uint64_t>& units = counts.units[static_cast<std::size_t>(zoom)];
    __builtin_prefetch(&counts, 1);
    __builtin_prefetch(&units, 1);
    const bool allowed = ledger_.charge(key, name, zoom);
    benchmark::DoNotOptimize(clock_.now());  // For the store's latency.
    ++counts.allowed;
    units += 4;
    return allowed;
  }

  std::shared_ptr<Listed> policy_ = std::make_shared<Listed>();
  Ledger ledger_;
  std::vector<Counts> counts_;
  SystemClock clock_;
};

template <typename Number>
Number take_number(std::string_view& text, char separator) {
  const std::string_view digits = detail::take_until(text, separator);
  Number number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

inline int zoom_of_tile_url(std::string_view url) {
  url.remove_prefix(std::string_view("/tiles/").size());
  const int zoom = take_number<int>(url, '/');
  benchmark::DoNotOptimize(take_number<int>(url, '/') + take_number<int>(url, '.'));
  return zoom;
}

inline int zoom_of_get_map_url(std::string_view url) {
  int width = 0;
  std::array<double, 4> box = {};
  while (!url.empty()) {
    std::string_view value = detail::take_until(url, '&');
    const std::string_view name = detail::take_until(value, '=');
    if (name == "WIDTH" || name == "HEIGHT") width = take_number<int>(value, '&');
    if (name != "BBOX") continue;
    for (double& corner : box) corner = take_number<double>(value, ',');
  }
  return nearest_zoom(std::max(box[2] - box[0], box[3] - box[1]) / width);
}

}  // namespace tilegate::bench
