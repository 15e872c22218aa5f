#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "store/leasing_store.hpp"

namespace tilegate::remote {

enum class Fault : std::uint8_t {
  none,
  down,          ///< Nothing is sent.
  silent,        ///< The same, after a wait.
  request_lost,  ///< Sent, never carried out, never answered.
  reply_lost,    ///< Carried out, never answered.
};

/// A store behind a network that fails on demand. Callbacks run at once, unless they are held.
class FaultyStore final : public detail::LeasingStore {
 public:
  /// Leases need `real` to be a `LeasingStore`.
  explicit FaultyStore(std::shared_ptr<CounterStore> real) : real_(std::move(real)) {}

  Receipt charge(const Charge& charge) noexcept override {
    if (before_charge) before_charge(charge);
    return transmit([&] { return real_->charge(charge); });
  }

  void charge_async(const Charge& charge, Callback done) noexcept override {
    deliver([this, charge, kept = std::move(done)] { kept(this->charge(charge)); });
  }

  void exchange(const Charge& terms, Units served, Callback done) noexcept override {
    deliver([this, terms, served, kept = std::move(done)] {
      kept(transmit([&] {
        const auto answer = std::make_shared<std::promise<Receipt>>();
        dynamic_cast<detail::LeasingStore&>(*real_).exchange(
            terms, served, [answer](const Receipt& receipt) { answer->set_value(receipt); });
        return answer->get_future().get();
      }));
    });
  }

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    if (fault == Fault::none) real_->refund(charge, receipt, back);
  }

  void refund_async(const Charge& charge, const Receipt& receipt, const Refund& back,
                    Callback done) noexcept override {
    deliver([this, charge, receipt, back, kept = std::move(done)] {
      kept(transmit([&] {
        real_->refund(charge, receipt, back);
        return Receipt(ChargeStatus::charged);
      }));
    });
  }

  StoreAdmin* admin() noexcept override { return real_->admin(); }

  /// Keeps asynchronous calls on the wire until `release`. For one thread.
  void hold() { holding_ = true; }
  void release() {
    holding_ = false;
    for (const auto& call : std::exchange(held_, {})) call();
  }

  std::atomic<Fault> fault{Fault::none};
  std::atomic<int> calls{0};  ///< Charges, refunds and exchanges, whatever became of them.
  std::function<void(const Charge&)> before_charge;

 private:
  void deliver(const std::function<void()>& call) { holding_ ? held_.push_back(call) : call(); }

  Receipt transmit(const std::function<Receipt()>& carry_out) {
    ++calls;
    const Fault now = fault;
    if (now == Fault::none) return carry_out();
    if (now == Fault::reply_lost) carry_out();
    if (now == Fault::silent) std::this_thread::sleep_for(std::chrono::milliseconds(25));
    const bool sent = now == Fault::request_lost || now == Fault::reply_lost;
    return Receipt(sent ? ChargeStatus::unknown : ChargeStatus::unavailable);
  }

  const std::shared_ptr<CounterStore> real_;
  bool holding_ = false;
  std::vector<std::function<void()>> held_;
};

}  // namespace tilegate::remote
