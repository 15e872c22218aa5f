#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "tilegate/store/charge.hpp"

namespace tilegate::remote {

/// What one process holds of one claim's counters, and how fast it uses them. It decides what to
/// ask of the store, but makes no calls. Not thread-safe. Times are monotonic.
class Lease {
 public:
  /// The arguments of `LeasingStore::exchange`. Each must be answered by `conclude`.
  struct Order {
    Price change;
    Units served = 0;
    Micros time = 0;
    bool keeps = false;  ///< Whether the lease goes on, if the store agrees.
  };

  /// `terms` is a `single_claim_charge`. `most` bounds each part of what is held.
  Lease(Charge terms, Units most, Micros now)
      : terms_(std::move(terms)), most_(most), window_start_(now) {}

  const Charge& terms() const { return terms_; }
  bool granted() const { return granted_; }
  Units held() const { return held_.quota; }
  /// Ids that users choose can have the same key.
  bool is_for(const Owner& owner) const {
    return terms_.claims[0].owner.id.view() == owner.id.view();
  }
  /// By how much the meter may differ from what was served.
  Units unconfirmed() const { return std::abs(served_) + std::abs(reporting_); }
  /// What no order has reported, which the caller is then to bill. Negative after refunds.
  Units take_unreported() { return std::exchange(served_, 0); }

  bool covers(Price price, Micros now) const;
  /// Needs `covers`.
  void spend(Price price);
  void refund(Price back);
  /// The counters as they would stand if this lease were settled.
  AllowanceState balance(Micros now) const;
  /// The same for what the store has just said, which includes any order that is in flight.
  AllowanceState with_own_share(AllowanceState state, Micros now) const;

  /// Learns from a request that went to the store, and adds to `state` what only this lease knows.
  void observe(Price price, bool charged, AllowanceState& state, Micros now);
  /// Whether the store could pay `price` only with what is held here.
  bool needs_held_units(Price price, Micros now) const;

  /// The order that is due, if any.
  std::optional<Order> next_order(Micros now);
  /// The order that ends it, unless one is in flight or nothing is owed.
  std::optional<Order> last_order(Micros now);
  void conclude(const Order& order, const Receipt& receipt);

  /// Whether it can be dropped: nothing is held or owed, and no demand is being measured.
  bool disposable(Micros now) const;

 private:
  const Allowance& allowance() const { return terms_.claims[0].allowance(); }
  Price counted(Price price) const { return {allowance().bucket ? price.bucket : 0, price.quota}; }
  bool owes() const { return served_ != 0 || held_ != Price{}; }
  bool window_over(Micros now) const;
  void note_demand(Price price);
  void restart_window(Micros now);
  Price room(Micros now) const;
  std::optional<Price> block(Micros now) const;
  Order place(std::optional<Price> target, Micros now);

  const Charge terms_;
  const Units most_;

  bool granted_ = false;
  bool order_in_flight_ = false;
  Micros granted_at_ = 0;
  std::optional<Micros> failed_at_;
  Price target_;
  Price held_;
  Units served_ = 0;     ///< Since the last order.
  Units reporting_ = 0;  ///< In the order that is in flight.
  AllowanceState seen_;  ///< From the store's last answer.

  // The requests admitted since the last order, here or by the store.
  Micros window_start_;
  std::int64_t requests_ = 0;
  Price demand_;
};

}  // namespace tilegate::remote
