#include "observe/history_buffer.hpp"

#include <absl/hash/hash.h>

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

Key HistoryBuffer::key_of(const HistoryRowView& row) const {
  // Each part has a seed of its own, so no text can stand in for another.
  const auto hash = [this](std::uint64_t part, std::string_view text) {
    const auto [low, high] = XXH3_128bits_withSeed(text.data(), text.size(), seed_ + part);
    return Key{low, high};
  };
  const auto when = static_cast<std::uint64_t>(
      ((row.period.index * 10'000 + row.day.year()) * 16 + row.day.month()) * 32 + row.day.day());
  Key key = hash(when << 3, row.consumer) + hash(1, row.domain) + hash(2, row.outcome);
  if (!row.key.empty()) key = key + hash(3, row.key);
  if (!row.layer.empty()) key = key + hash(row.listed ? 4 : 5, row.layer);
  return key;
}

bool HistoryBuffer::add(const HistoryRowView& row, const HistoryCounts& counts) {
  const Key key = key_of(row);
  Stripe& stripe = stripes_[thread_number() % kStripes];
  const ForkSafeLock::Holder held(stripe.lock);
  return add_to(stripe.rows, row, key, counts);
}

bool HistoryBuffer::add_to(Rows& rows, const HistoryRowView& row, Key key,
                           const HistoryCounts& counts) {
  const auto known = rows.sums.find(key);
  if (known == rows.sums.end()) return add_row(rows, row, key, counts);
  known->second.counts += counts;
  return false;
}

[[gnu::noinline]] bool HistoryBuffer::add_row(Rows& rows, HistoryRowView row, Key key,
                                              const HistoryCounts& counts) {
  if (!row.listed && (is_half_full() ||
                      ++rows.unlisted_by_consumer[std::string(row.consumer)] > kMostUnlistedRows)) {
    row.layer = kOtherLayers;
    row.listed = true;
    return add_to(rows, row, key_of(row), counts);
  }
  if (rows_ >= most_rows_) {
    ++dropped_;
    return false;
  }
  rows.entries.push_back({row.period, std::string(row.consumer), row.day, std::string(row.domain),
                          std::string(row.key), std::string(row.outcome), std::string(row.layer),
                          row.listed});
  ++rows_;
  rows.sums[key] = {counts, rows.entries.size() - 1};
  return true;
}

std::vector<HistoryEntry> HistoryBuffer::take() {
  std::vector<HistoryEntry> all;
  for (Stripe& stripe : stripes_) {
    Rows taken;
    {
      const ForkSafeLock::Holder held(stripe.lock);
      std::swap(taken, stripe.rows);
    }
    rows_ -= taken.entries.size();
    for (const auto& [key, sum] : taken.sums) taken.entries[sum.entry].counts = sum.counts;
    std::move(taken.entries.begin(), taken.entries.end(), std::back_inserter(all));
  }
  return all;
}

void HistoryBuffer::put_back(const std::vector<HistoryEntry>& entries) {
  for (const HistoryEntry& each : entries) {
    add({each.period, each.consumer, each.day, each.domain, each.key, each.outcome, each.layer,
         each.listed},
        each.counts);
  }
}

}  // namespace tilegate::detail
