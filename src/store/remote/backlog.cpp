#include "store/remote/backlog.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "store/remote/decorator.hpp"

namespace tilegate::remote {
namespace {

// A receipt's token has a bit for each counter whose units went into the journal.
constexpr std::uint64_t kMeterBit = 1;
constexpr std::uint64_t quota_bit(std::size_t claim, std::size_t quota) {
  return std::uint64_t{2} << (claim * kMaxQuotas + quota);
}
static_assert(quota_bit(kMaxClaims - 1, kMaxQuotas - 1) <= Backlog::kTokenBits);

/// Calls `visit(entry, bit)` for each quota of the charge.
template <typename Visit>
void for_each_quota(const Charge& charge, Visit visit) {
  for (std::size_t i = 0; i < charge.claims.size(); ++i) {
    for (std::size_t q = 0; q < charge.claims[i].period_ends.size(); ++q) {
      visit(JournalEntry::quota_of(charge, i, q), quota_bit(i, q));
    }
  }
}

}  // namespace

Backlog::Backlog(detail::FallibleStore& store, std::shared_ptr<JournalRegion> region,
                 UpkeepBy driver)
    : store_(store),
      write_back_(std::make_shared<WriteBack>(store, std::move(region))),
      journal_(write_back_->journal()),
      upkeep_(driver, [this](Instant now) { return write_back_->step(now); }) {}

void Backlog::add(const Charge& charge, Receipt& receipt) {
  const auto add_to = [&](const JournalEntry& entry, std::uint64_t bit) {
    if (keep(entry, charge.price.quota, charge.now)) receipt.token |= bit;
  };
  if (metered(charge, receipt)) add_to(JournalEntry::meter_of(charge), kMeterBit);
  if (receipt.status == ChargeStatus::charged) for_each_quota(charge, add_to);
}

bool Backlog::keep(const JournalEntry& entry, Units units, Instant now) {
  if (units == 0) return false;
  if (journal_.add(entry, units, now.unix_seconds())) return true;
  ++lost_entries_;
  if (entry.counter.is_meter != 0) lost_units_ += static_cast<std::uint64_t>(std::abs(units));
  return false;
}

void Backlog::keep_refund(const JournalEntry& entry, Units units, Instant now) {
  keep(entry, -journal_.subtract(entry, units), now);
  wake(now);
}

template <typename Keep, typename Send>
void Backlog::send_refund(Units meter_units, Keep keep_it, Send send) {
  const auto done = [this, meter_units, keep_it](const Receipt& answer) {
    if (answer.status == ChargeStatus::unknown) count_as_unknown(meter_units);
    if (answer.status == ChargeStatus::unavailable) keep_it();
    refunding_units_ -= static_cast<std::uint64_t>(meter_units);
  };
  refunding_units_ += static_cast<std::uint64_t>(meter_units);
  refunds_.call(shared_from_this(), done, send);
}

void Backlog::refund_added(const Charge& charge, const Receipt& receipt, const Refund& back) {
  if ((receipt.token & kMeterBit) != 0) {
    take_back(JournalEntry::meter_of(charge), back.meter, back.now);
  }
  for_each_quota(charge, [&](const JournalEntry& entry, std::uint64_t bit) {
    if ((receipt.token & bit) != 0) take_back(entry, back.quota, back.now);
  });
}

void Backlog::take_back(const JournalEntry& entry, Units units, Instant now) {
  const Units written = journal_.subtract(entry, units);
  if (written == 0) return;
  if (journal_.holds_charge(entry)) return keep_refund(entry, written, now);
  send_refund(
      entry.counter.is_meter != 0 ? written : 0,
      [this, entry, written, now] { keep_refund(entry, written, now); },
      [&](auto done) { send_entry(store_, entry, -written, now, std::move(done)); });
}

void Backlog::refund_counted(const detail::ChargedClaim& part, const Refund& back) {
  const auto keep_it = [this, charge = part.charge, back] {
    if (charge.meter) keep_refund(JournalEntry::meter_of(charge), back.meter, back.now);
    for_each_quota(charge, [&](const JournalEntry& entry, std::uint64_t /*bit*/) {
      keep_refund(entry, back.quota, back.now);
    });
  };
  send_refund(part.charge.meter ? back.meter : 0, keep_it, [&](auto done) {
    store_.refund_async(part.charge, part.receipt, back, std::move(done));
  });
}

void Backlog::count_as_unknown(Units meter_units) {
  ++unknown_charges_;
  unknown_units_ += static_cast<std::uint64_t>(meter_units);
}

void Backlog::wake(Instant now) {
  if (journal_.may_hold_units()) upkeep_.request(now);
}

void Backlog::flush(bool sends) {
  upkeep_.run_instead([&](Instant now) {
    const detail::Deadline deadline = flush_deadline();
    refunds_.wait(deadline);
    if (sends) write_back_->drain(now, deadline);
    write_back_->wait(deadline);
  });
}

// In the order in which units move, so that none slips between two readings.
void Backlog::report(StoreActivity& activity) const {
  activity.pending_units += refunding_units_;
  write_back_->report(activity);
  activity.journal_is_shared = region().shared() && !region().was_removed();
  activity.unknown_charges += unknown_charges_;
  activity.unknown_units += unknown_units_;
  activity.lost_entries += lost_entries_;
  activity.lost_units += lost_units_;
}

void Backlog::write_log(const LogSink& log) {
  if (!region().was_removed() || logged_removal_.exchange(true)) return;
  log(LogLevel::warning,
      fmt::format("The journal {} was deleted or replaced. Until this process is restarted, units "
                  "that wait in it are lost when the process ends",
                  region().path()));
}

}  // namespace tilegate::remote
