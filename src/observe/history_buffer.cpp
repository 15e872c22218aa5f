#include "observe/history_buffer.hpp"

#include <absl/hash/hash.h>

#include <algorithm>
#include <iterator>
#include <random>
#include <utility>

namespace tilegate::detail {
namespace {

/// Enough for all the names that a store keeps, with a few outcomes each.
constexpr std::size_t kMostUnlistedRows = 4 * kMostUnlistedLayers;

}  // namespace

HistoryBuffer::HistoryBuffer(std::size_t most_rows)
    : most_rows_(most_rows), seed_(absl::HashOf(std::random_device()())) {}

// Each part of a row has a seed of its own, so no text can stand in for another.

Key HistoryBuffer::secret_bill_key(std::string_view consumer, std::string_view domain) const {
  const auto hash = [this](std::uint64_t part, std::string_view text) {
    const auto [low, high] = XXH3_128bits_withSeed(text.data(), text.size(), seed_ + part);
    return Key{low, high};
  };
  return hash(0, consumer) + hash(1, domain);
}

Key HistoryBuffer::key_of_names(const HistoryRowView& row) const {
  // One bill has so few rows that 64 bits tell them apart.
  const auto hash = [this](std::uint64_t part, std::string_view text) {
    return text.empty() ? 0 : XXH3_64bits_withSeed(text.data(), text.size(), seed_ + part);
  };
  return row.bill + Key{hash(2, row.key) + hash(row.listed ? 3 : 4, row.layer), 0};
}

/// The low half decides the row's place, and leaves out what `anticipate` does not know.
Key HistoryBuffer::key_of(Key names, const HistoryEvent& event) {
  const absl::CivilDay day = event.day;
  const auto when = static_cast<std::uint64_t>(
      ((day.year() * 16 + day.month()) * 32 + day.day()) * 4096 + event.period.index);
  return names + Key{0, when << 8 | static_cast<std::uint64_t>(event.outcome)};
}

[[gnu::flatten]] Key HistoryBuffer::anticipate(const HistoryRowView& row) {
  const Key names = key_of_names(row);
  Stripe& stripe = stripes_[thread_number() % kStripes];
  const ForkSafeLock::Holder held(stripe.lock);
  stripe.rows.sums.prefetch(names);
  return names;
}

[[gnu::flatten]] bool HistoryBuffer::add_to_known(Key names, const HistoryEvent& event,
                                                  const HistoryCounts& counts) {
  Stripe& stripe = stripes_[thread_number() % kStripes];
  const ForkSafeLock::Holder held(stripe.lock);
  return stripe.rows.add_to_known(key_of(names, event), counts);
}

bool HistoryBuffer::add(const HistoryRowView& row, const HistoryCounts& counts) {
  const Key key = key_of(key_of_names(row), row.event);
  Stripe& stripe = stripes_[thread_number() % kStripes];
  const ForkSafeLock::Holder held(stripe.lock);
  return !stripe.rows.add_to_known(key, counts) && add_row(stripe.rows, row, key, counts);
}

bool HistoryBuffer::Rows::add_to_known(Key key, const HistoryCounts& counts) {
  const auto known = sums.find(key);
  if (known != sums.end()) known->second.counts += counts;
  return known != sums.end();
}

[[gnu::noinline]] bool HistoryBuffer::add_row(Rows& rows, HistoryRowView row, Key key,
                                              const HistoryCounts& counts) {
  if (!row.listed && (is_half_full() ||
                      ++rows.unlisted_by_consumer[std::string(row.consumer)] > kMostUnlistedRows)) {
    row.layer = kOtherLayers;
    row.listed = true;
    key = key_of(key_of_names(row), row.event);
    if (rows.add_to_known(key, counts)) return false;
  }
  if (rows_ >= most_rows_) {
    ++dropped_;
    return false;
  }
  rows.entries.push_back({row.event.period, std::string(row.consumer), row.event.day,
                          std::string(row.domain), std::string(row.key),
                          std::string(to_string(row.event.outcome)), std::string(row.layer),
                          row.listed});
  ++rows_;
  rows.sums[key] = {counts, rows.entries.size() - 1};
  return true;
}

std::vector<HistoryEntry> HistoryBuffer::take() {
  std::vector<HistoryEntry> all;
  for (Stripe& stripe : stripes_) {
    // Made here, so that no request has to wait for the tables to grow to their usual size.
    Rows taken;
    taken.sums.reserve(stripe.last_size);
    taken.entries.reserve(stripe.last_size);
    {
      const ForkSafeLock::Holder held(stripe.lock);
      std::swap(taken, stripe.rows);
    }
    stripe.last_size = taken.entries.size();
    rows_ -= taken.entries.size();
    for (const auto& [key, sum] : taken.sums) taken.entries[sum.entry].counts = sum.counts;
    std::move(taken.entries.begin(), taken.entries.end(), std::back_inserter(all));
  }
  return all;
}

void HistoryBuffer::put_back(const std::vector<HistoryEntry>& entries) {
  for (const HistoryEntry& each : entries) {
    const auto* const outcome = std::find(kOutcomeNames.begin(), kOutcomeNames.end(), each.outcome);
    add({secret_bill_key(each.consumer, each.domain),
         each.consumer,
         each.domain,
         each.key,
         each.layer,
         each.listed,
         {static_cast<Outcome>(outcome - kOutcomeNames.begin()), each.period, each.day}},
        each.counts);
  }
}

}  // namespace tilegate::detail
