#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::conformance {

/// What a store under test is made with. Members may be added.
struct Settings {
  std::size_t anonymous_capacity = 100;  ///< Counters of anonymous callers.
};

struct Subject {
  std::string name;  ///< Letters and digits.
  /// Returns an empty store that takes the time from each charge.
  std::function<std::shared_ptr<CounterStore>(const Settings&)> make;
  /// False skips the cases of a flood, for a store that keeps every anonymous caller's counters.
  bool bounds_anonymous_callers = true;
  /// True demands that it honours `Charge::max_wait`. Otherwise it may refuse such a charge
  /// instead.
  bool reserves = false;
};

// Why a case is skipped.
inline constexpr const char* kHasNoBound = "`Subject::bounds_anonymous_callers` is false";
inline constexpr const char* kTakesFewerClaims = "the store's `max_claims` is below `kMaxClaims`";

inline void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

class CounterStoreTest : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override {
    store = GetParam().make(settings);
    ASSERT_NE(store, nullptr);
  }

  Charge charge_of(const Party& caller, Units cost, std::string_view domain = "maps",
                   const std::optional<Party>& shared = std::nullopt) const {
    return make_charge(clock.now(), caller, cost, domain, shared);
  }

  Receipt ask(Charge charge, Intent intent) const {
    charge.intent = intent;
    return store->charge(charge);
  }

  /// Whether the charge passed. A store that fails, fails the test.
  bool passes(const Party& caller, Units cost, std::string_view domain = "maps",
              const std::optional<Party>& shared = std::nullopt) const {
    const ChargeStatus status = store->charge(charge_of(caller, cost, domain, shared)).status;
    EXPECT_TRUE(status == ChargeStatus::charged || status == ChargeStatus::refused);
    return status == ChargeStatus::charged;
  }

  int count_passing(const Party& caller, int tries) const {
    int passed = 0;
    for (int i = 0; i < tries; ++i) passed += passes(caller, 1) ? 1 : 0;
    return passed;
  }

  /// The counters of a consumer, an anonymous caller or a channel.
  AllowanceState state_of(const Party& party, std::string_view domain = "maps") const {
    const bool shared = party.owner.kind == OwnerKind::channel;
    const Receipt receipt = ask(
        shared ? charge_of(consumer("reader", {}), 0, domain, party) : charge_of(party, 0, domain),
        Intent::read);
    const std::size_t claim = shared ? 1 : 0;
    if (claim < receipt.states.size()) return receipt.states[claim];
    ADD_FAILURE() << "the store gave no balance";
    AllowanceState none;
    for (std::size_t i = 0; i < kMaxQuotas; ++i) none.quotas.emplace_back();
    return none;
  }

  Units tokens_of(const Party& party) const { return state_of(party).bucket.tokens; }
  Units used_by(const Party& party) const { return state_of(party).quotas[0].used; }

  /// Expects a meter's total, where the store can list them.
  void expect_meter(std::string_view name, Units expected, Month month = Month::of(2026, 6),
                    std::string_view domain = "maps") const {
    if (store->admin() == nullptr) return;
    const auto usage = store->admin()->usage(month);
    ASSERT_TRUE(usage.ok()) << usage.status();
    Units total = 0;
    for (const Usage& row : *usage) {
      if (row.consumer == name && row.domain == domain) total += row.used;
    }
    EXPECT_EQ(total, expected) << "the meter of " << name << " in " << domain;
  }

  const Settings settings;
  FakeClock clock{utc(2026, 6, 15, 12)};
  std::shared_ptr<CounterStore> store;
};

}  // namespace tilegate::conformance
