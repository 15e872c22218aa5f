#include "store/remote/decorator.hpp"

#include <utility>

#include "store/process.hpp"

namespace tilegate::remote {
namespace {

class DecoratedStore final : public CounterStore {
 public:
  DecoratedStore(std::shared_ptr<CounterStore> inner, MakeDecorator make)
      : inner_(std::move(inner)), make_(std::move(make)) {}

  ~DecoratedStore() override {
    if (Decorator* own = decorator_.find()) own->close();
  }

  Receipt charge(const Charge& charge) noexcept override {
    Receipt receipt;
    if (answer(charge, receipt)) return receipt;
    receipt = inner_->charge(charge);
    completes([&] { decorator()->amend(charge, receipt); });
    return receipt;
  }

  void charge_async(const Charge& charge, Callback done) noexcept override {
    Receipt receipt;
    if (answer(charge, receipt)) return done(receipt);
    Callback amend_first;
    const bool ready = completes([&] {
      amend_first = [held = decorator(), charge, done](const Receipt& inner_receipt) {
        Receipt amended = inner_receipt;
        completes([&] { held->amend(charge, amended); });
        done(amended);
      };
    });
    if (!ready) return done(Receipt(ChargeStatus::unavailable));
    inner_->charge_async(charge, std::move(amend_first));
  }

  std::size_t max_claims() const noexcept override { return inner_->max_claims(); }

  void refund(const Charge& charge, const Receipt& receipt, const Refund& back) noexcept override {
    completes([&] {
      if (!decorator()->refund(charge, receipt, back)) inner_->refund(charge, receipt, back);
    });
  }

  void upkeep(Instant now) noexcept override {
    completes([&] { decorator()->upkeep(now); });
    inner_->upkeep(now);
  }

  void flush_pending() noexcept override {
    if (Decorator* own = decorator_.find()) completes([&] { own->flush(); });
    inner_->flush_pending();
  }

  void write_log(const LogSink& log) noexcept override {
    if (Decorator* own = decorator_.find()) completes([&] { own->write_log(log); });
    inner_->write_log(log);
  }

  StoreActivity activity() const noexcept override {
    StoreActivity activity = inner_->activity();
    completes([&] { decorator()->report(activity); });
    return activity;
  }

  StoreAdmin* admin() noexcept override { return inner_->admin(); }

 private:
  /// Callbacks share it, because they may outlive this store.
  const std::shared_ptr<Decorator>& decorator() const {
    return decorator_.share([&] { return make_(*inner_); });
  }

  bool answer(const Charge& charge, Receipt& receipt) {
    bool answered = false;
    if (completes([&] { answered = decorator()->answer(charge, receipt); })) return answered;
    return decided(receipt);  // Or else it would be charged twice.
  }

  const std::shared_ptr<CounterStore> inner_;
  const MakeDecorator make_;
  mutable detail::PerProcess<Decorator> decorator_;
};

}  // namespace

std::shared_ptr<CounterStore> wrap(std::shared_ptr<CounterStore> inner, MakeDecorator make) {
  return std::make_shared<DecoratedStore>(std::move(inner), std::move(make));
}

}  // namespace tilegate::remote
