#include "decorators/fail_modes.hpp"

#include <atomic>
#include <chrono>
#include <utility>

#include "decorators/decorator.hpp"
#include "decorators/write_back.hpp"
#include "store/process.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::decorators {
namespace {

// A degraded receipt's token has a bit for each place that was charged.
constexpr std::uint64_t kLocalBit = 1;
constexpr std::uint64_t kMeterBit = 2;
constexpr std::uint64_t quota_bit(std::size_t claim, std::size_t quota) {
  return std::uint64_t{4} << (claim * kMaxQuotas + quota);
}

/// Tells the processes that start while the store is silent not to wait for it. Each CGI request is
/// such a process, and would otherwise have to find out for itself.
class SilenceNotice {
 public:
  explicit SilenceNotice(const JournalRegion& region)
      : silent_at_(region.head().store_silent_at), informed_(!region.shared()) {}

  /// While the notice is up, one newcomer a second asks.
  bool may_ask(Instant now) {
    if (informed_) return true;
    Micros seen = silent_at_;
    if (seen != 0 && (time_between(seen, now.wall) < kSecond ||
                      !silent_at_.compare_exchange_strong(seen, now.wall))) {
      return false;
    }
    asked_ = std::chrono::steady_clock::now();
    return true;
  }

  void hear(const Receipt& receipt, Instant now) {
    const bool first = !informed_ && !informed_.exchange(true);
    if (first && !decided(receipt) && std::chrono::steady_clock::now() - asked_.load() >= kSlow) {
      silent_at_ = now.wall;
    } else if ((first || decided(receipt)) && silent_at_ != 0) {
      silent_at_ = 0;
    }
  }

 private:
  /// A quicker failure costs little to find out again, and may be one key's or one node's alone.
  static constexpr std::chrono::milliseconds kSlow{20};

  std::atomic<Micros>& silent_at_;
  std::atomic<bool> informed_;  ///< Whether the inner store knows for itself how things stand.
  std::atomic<Deadline> asked_{Deadline()};
};

class FailModes final : public Decorator {
 public:
  FailModes(CounterStore& inner, const FailModeOptions& options)
      : inner_(inner),
        shared_local_(options.local),
        write_back_(std::make_shared<WriteBack>(
            inner, options.journal ? options.journal
                                   : JournalRegion::in_memory(options.journal_capacity))),
        journal_(write_back_->journal()),
        notice_(journal_.region()),
        upkeep_(options.upkeep, [this](Instant now) { return write_back_->step(now); }) {}

  bool answer(const Charge& charge, Receipt& receipt) override {
    if (notice_.may_ask(charge.now)) return false;
    decide_without_store(charge, receipt);
    return true;
  }

  void amend(const Charge& charge, Receipt& receipt) override {
    notice_.hear(receipt, charge.now);
    store_answers_ = decided(receipt);
    if (!decided(receipt)) decide_without_store(charge, receipt);
    // Even after an answer, for another process may have left units in a file.
    if (journal_.may_hold_units()) upkeep_.request(charge.now);
  }

  bool refund(const Charge& charge, const Receipt& receipt, const Refund& back) override {
    if (!receipt.degraded) return false;
    if ((receipt.token & kLocalBit) != 0) local().refund(unmetered(charge), receipt, back);
    if ((receipt.token & kMeterBit) != 0) {
      take_back(JournalEntry::meter_of(charge), back.meter, back.now);
    }
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      for (std::size_t q = 0; q < charge.claims[i].period_ends.size(); ++q) {
        if ((receipt.token & quota_bit(i, q)) == 0) continue;
        take_back(JournalEntry::quota_of(charge, i, q), back.quota, back.now);
      }
    }
    return true;
  }

  void upkeep(Instant now) override { upkeep_.run(now); }

  void report(StoreActivity& activity) override {
    write_back_->report(activity);
    activity.degraded_charges += degraded_;
    activity.unknown_charges += unknown_charges_;
    activity.unknown_units += unknown_units_;
    activity.lost_entries += lost_entries_;
    activity.lost_units += lost_units_;
  }

  void close() override {
    const Instant now = upkeep_.stop();
    const Deadline deadline = closing_deadline();
    // A file can wait for a process that has better luck.
    if (store_answers_ || !journal_.region().shared()) write_back_->drain(now, deadline);
    write_back_->wait(deadline);
  }

 private:
  /// The bill is the journal's business, and is kept in one place.
  static Charge unmetered(Charge charge) {
    charge.meter.reset();
    return charge;
  }

  CounterStore& local() {
    if (shared_local_) return *shared_local_;
    return own_local_.get(
        [] { return std::make_shared<MemoryStore>(MemoryStoreOptions{1 << 20, 1 << 18}); });
  }

  void decide_without_store(const Charge& charge, Receipt& receipt) {
    receipt.degraded = true;
    if (charge.intent == Intent::read) return;
    const bool sent = receipt.status == ChargeStatus::unknown;
    if (sent) {
      ++unknown_charges_;
      if (charge.meter) unknown_units_ += static_cast<std::uint64_t>(charge.price.quota);
    }
    if (charge.intent == Intent::record) return;
    ++degraded_;
    if (charge.on_failure == FailMode::closed) return;

    if (charge.on_failure == FailMode::local) decide_locally(charge, receipt);
    if (sent) return;  // The store may have counted it.
    if (!decided(receipt)) receipt.status = ChargeStatus::charged;
    write_down(charge, receipt);
  }

  /// Leaves the receipt alone if the local counters fail too, so the request is served.
  void decide_locally(const Charge& charge, Receipt& receipt) {
    const Receipt own = local().charge(unmetered(charge));
    if (!decided(own)) return;
    receipt = own;
    receipt.degraded = true;
    receipt.token = own.status == ChargeStatus::charged ? kLocalBit : 0;
  }

  void write_down(const Charge& charge, Receipt& receipt) {
    const Units units = charge.price.quota;
    if (units == 0) return;
    const auto add = [&](const JournalEntry& entry, std::uint64_t bit) {
      if (journal_.add(entry, units, charge.now.unix_seconds())) {
        receipt.token |= bit;
        return;
      }
      ++lost_entries_;
      if (bit == kMeterBit) lost_units_ += static_cast<std::uint64_t>(units);
    };
    if (metered(charge, receipt)) add(JournalEntry::meter_of(charge), kMeterBit);
    if (receipt.status != ChargeStatus::charged) return;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      for (std::size_t q = 0; q < charge.claims[i].period_ends.size(); ++q) {
        add(JournalEntry::quota_of(charge, i, q), quota_bit(i, q));
      }
    }
  }

  /// What has left the journal has gone to the store, and is refunded there.
  void take_back(const JournalEntry& entry, Units units, Instant now) {
    const Units written = journal_.subtract(entry, units);
    if (written == 0) return;
    const Charge record = entry.record(written, now);
    Receipt receipt(ChargeStatus::charged);
    AllowanceState& state = receipt.states.emplace_back();
    for (const UnixSeconds end : record.claims[0].period_ends) state.quotas.push_back({0, end});
    inner_.refund(record, receipt, {now, 0, written, record.meter ? written : 0});
  }

  CounterStore& inner_;
  const std::shared_ptr<CounterStore> shared_local_;
  detail::PerProcess<MemoryStore> own_local_;
  const std::shared_ptr<WriteBack> write_back_;
  Journal& journal_;
  SilenceNotice notice_;
  std::atomic<bool> store_answers_{false};

  std::atomic<std::uint64_t> degraded_{0};
  std::atomic<std::uint64_t> unknown_charges_{0};
  std::atomic<std::uint64_t> unknown_units_{0};
  std::atomic<std::uint64_t> lost_entries_{0};
  std::atomic<std::uint64_t> lost_units_{0};

  Upkeep upkeep_;  // Last, so that its thread ends first.
};

}  // namespace

std::shared_ptr<CounterStore> with_fail_modes(std::shared_ptr<CounterStore> inner,
                                              FailModeOptions options) {
  return wrap(std::move(inner), [kept = std::move(options)](CounterStore& store) {
    return std::make_shared<FailModes>(store, kept);
  });
}

}  // namespace tilegate::decorators
