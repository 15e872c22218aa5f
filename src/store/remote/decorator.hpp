#pragma once

#include <functional>
#include <memory>

#include "store/process.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::remote {

/// What one process puts in front of a remote store. Thread-safe; no call waits for the network,
/// but for `flush`. A call may throw if memory runs out.
class Decorator {
 public:
  virtual ~Decorator() = default;

  /// Fills in a blank receipt and returns true, if the inner store need not be asked.
  virtual bool answer(const Charge& charge, Receipt& receipt) = 0;

  /// Sees the inner store's receipt, and may change it. This can follow `close`, when the inner
  /// store is gone, so it must not call that store.
  virtual void amend(const Charge& charge, Receipt& receipt) = 0;

  /// Returns false to leave the refund to the inner store.
  virtual bool refund(const Charge& charge, const Receipt& receipt, const Refund& refund) = 0;

  virtual void upkeep(Instant /*now*/) {}
  virtual void report(StoreActivity& activity) = 0;
  virtual void write_log(const LogSink& /*log*/) {}

  /// Hands the inner store what is owed to it.
  virtual void flush() {}
  /// Flushes if need be, and ends all use of the inner store.
  virtual void close() noexcept {}
};

using MakeDecorator = std::function<std::shared_ptr<Decorator>(CounterStore& inner)>;

/// `inner` behind a decorator that each process makes at first use, so a forked child starts with
/// nothing of its parent's.
std::shared_ptr<CounterStore> wrap(std::shared_ptr<CounterStore> inner, MakeDecorator make);

using detail::completes;

inline bool decided(const Receipt& receipt) {
  return receipt.status == ChargeStatus::charged || receipt.status == ChargeStatus::refused;
}

/// The time between two readings. Threads take theirs in any order, and a clock that steps back
/// must not make anything last longer.
constexpr Micros time_between(Micros one, Micros other) {
  return one < other ? other - one : one - other;
}

}  // namespace tilegate::remote
