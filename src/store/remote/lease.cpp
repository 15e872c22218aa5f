#include "store/remote/lease.hpp"

#include <algorithm>

#include "store/remote/decorator.hpp"

namespace tilegate::remote {
namespace {

/// A lease is settled this often, and ends with the first window that is not busy.
constexpr Micros kWindow = 400'000;
constexpr std::int64_t kRequestsWhenBusy = 4;
/// A block is meant to last this long, so that it is renewed well before it runs out.
constexpr Micros kHorizon = kSecond;
/// A lease that could not be renewed for this long is not spent from.
constexpr Micros kValidity = 2 * kSecond;

constexpr std::int64_t kMostGrowth = 4;
/// A block takes this part of what is left at most, so blocks shrink as a limit nears.
constexpr Units kPartsOfRoom = 8;
/// A block that pays for fewer saves nothing.
constexpr std::int64_t kFewestRequestsInBlock = 4;

Price positive_part(Price price) {
  return {std::max<Units>(price.bucket, 0), std::max<Units>(price.quota, 0)};
}

Price sum_of(Price a, Price b) { return {a.bucket + b.bucket, a.quota + b.quota}; }
Price negated(Price price) { return {-price.bucket, -price.quota}; }

}  // namespace

bool Lease::covers(Price price, Micros now) const {
  return granted_ && counted(price).bucket <= held_.bucket && price.quota <= held_.quota &&
         time_between(granted_at_, now) < kValidity;
}

void Lease::spend(Price price) {
  held_ = sum_of(held_, negated(counted(price)));
  served_ += price.quota;
  note_demand(price);
}

void Lease::refund(Price back) {
  held_ = sum_of(held_, counted(back));
  served_ -= back.quota;
}

AllowanceState Lease::balance(Micros now) const {
  AllowanceState state = with_own_share(seen_, now);
  for (QuotaState& quota : state.quotas) quota.used = add_to_total(quota.used, reporting_);
  return state;
}

AllowanceState Lease::with_own_share(AllowanceState state, Micros now) const {
  if (const std::optional<Bucket>& bucket = allowance().bucket) {
    state.bucket = credit(*bucket, refill(*bucket, state.bucket, now), held_.bucket);
  }
  for (QuotaState& quota : state.quotas) quota.used = add_to_total(quota.used, served_);
  return state;
}

void Lease::observe(Price price, bool charged, AllowanceState& state, Micros now) {
  // `balance` adds what an order reports, which `state` may include already.
  if (!order_in_flight_) seen_ = state;
  if (!charged) return;
  note_demand(price);
  state = with_own_share(state, now);
}

bool Lease::needs_held_units(Price price, Micros now) const {
  if (!granted_) return false;
  const Price free = sum_of(room(now), negated(held_));
  return counted(price).bucket > free.bucket || price.quota > free.quota;
}

std::optional<Lease::Order> Lease::next_order(Micros now) {
  if (order_in_flight_ || (failed_at_ && time_between(*failed_at_, now) < kWindow))
    return std::nullopt;
  const bool busy = requests_ >= kRequestsWhenBusy;
  if (granted_) {
    const bool low = held_.bucket < target_.bucket / 2 || held_.quota < target_.quota / 2;
    if (window_over(now)) return place(busy ? block(now) : std::nullopt, now);
    return low && requests_ > 0 ? std::optional(place(block(now), now)) : std::nullopt;
  }
  if (owes()) return place(std::nullopt, now);
  if (!busy && !window_over(now)) return std::nullopt;
  if (const std::optional<Price> first = busy ? block(now) : std::nullopt) return place(first, now);
  restart_window(now);
  return std::nullopt;
}

std::optional<Lease::Order> Lease::last_order(Micros now) {
  if (order_in_flight_ || (!granted_ && !owes())) return std::nullopt;
  return place(std::nullopt, now);
}

Lease::Order Lease::place(std::optional<Price> target, Micros now) {
  target_ = target.value_or(Price{});
  const Order order = {sum_of(target_, negated(held_)), served_, now, target.has_value()};
  held_ = {std::min(held_.bucket, target_.bucket), std::min(held_.quota, target_.quota)};
  reporting_ = std::exchange(served_, 0);
  granted_ = granted_ && order.keeps;
  order_in_flight_ = true;
  restart_window(now);
  return order;
}

void Lease::conclude(const Order& order, const Receipt& receipt) {
  order_in_flight_ = false;
  reporting_ = 0;
  failed_at_ = decided(receipt) ? std::nullopt : std::optional(order.time);
  if (receipt.status == ChargeStatus::unavailable) {
    served_ += order.served;
    held_ = sum_of(held_, positive_part(negated(order.change)));
  }
  // An unknown order counts as reported and given back, and as having brought nothing. So nothing
  // is billed twice, and nothing is spent that the store may not have lent.
  if (!decided(receipt)) return;

  seen_ = receipt.states[0];
  const bool lent = receipt.status == ChargeStatus::charged;
  if (lent) held_ = sum_of(held_, positive_part(order.change));
  granted_ = lent && order.keeps;
  granted_at_ = order.time;
}

bool Lease::disposable(Micros now) const {
  return !granted_ && !order_in_flight_ && !owes() && window_over(now);
}

bool Lease::window_over(Micros now) const { return time_between(window_start_, now) >= kWindow; }

void Lease::note_demand(Price price) {
  ++requests_;
  demand_ = {add_to_total(demand_.bucket, counted(price).bucket),
             add_to_total(demand_.quota, price.quota)};
}

void Lease::restart_window(Micros now) {
  window_start_ = now;
  requests_ = 0;
  demand_ = {};
}

/// What the tightest counters have left, this lease included.
Price Lease::room(Micros now) const {
  const AllowanceState state = balance(now);
  Price left = {allowance().bucket ? state.bucket.tokens : kMaxTotal, kMaxTotal};
  for (std::size_t q = 0; q < state.quotas.size(); ++q) {
    const Quota& quota = allowance().quotas[q];
    if (quota.on_exceed == OnExceed::allow) continue;
    left.quota = std::min(left.quota, remaining(quota, state.quotas[q]));
  }
  return left;
}

/// What to hold for the demand of this window, which has had a request; none if it is not worth it.
std::optional<Price> Lease::block(Micros now) const {
  const Micros elapsed = std::max(time_between(window_start_, now), kHorizon / kMostGrowth);
  std::int64_t count = requests_ * kHorizon / elapsed;
  const Price mean = {(demand_.bucket + requests_ - 1) / requests_,
                      (demand_.quota + requests_ - 1) / requests_};
  const auto bound = [&](Units each, Units left) {
    if (each > 0) count = std::min(count, std::min(most_, left / kPartsOfRoom) / each);
  };
  const Price left = room(now);
  bound(mean.bucket, left.bucket);
  bound(mean.quota, left.quota);
  if (count < kFewestRequestsInBlock) return std::nullopt;
  return Price{count * mean.bucket, count * mean.quota};
}

}  // namespace tilegate::remote
