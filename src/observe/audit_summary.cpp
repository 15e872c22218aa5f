#include "observe/audit_summary.hpp"

#include <algorithm>
#include <new>
#include <string_view>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

void RefusalSummary::add(const Decision& first, std::uint64_t count, Micros until) noexcept {
  count_ += count;
  time_ = std::min(time_, first.time());
  until_ = std::max(until_, until);
  const std::string_view id = first.consumer_id();
  if (id.empty()) {
    anonymous_ += count;
  } else if (const auto known = consumers_.find(to_absl(id)); known != consumers_.end()) {
    known->second.refusals += count;
  } else {
    try {
      if (consumers_.size() == kMaxConsumers) forget_least_refused_half();
      consumers_.emplace(id, Consumer{std::string(id), std::string(first.consumer()), count});
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is counted, unnamed.
    }
  }
}

void RefusalSummary::forget_least_refused_half() {
  std::vector<decltype(consumers_)::iterator> entries;
  entries.reserve(consumers_.size());
  for (auto entry = consumers_.begin(); entry != consumers_.end(); ++entry) {
    entries.push_back(entry);
  }
  const auto middle = entries.begin() + kMaxConsumers / 2;
  std::nth_element(entries.begin(), middle, entries.end(), [](const auto& a, const auto& b) {
    return a->second.refusals < b->second.refusals;
  });
  std::for_each(entries.begin(), middle, [&](const auto& entry) { consumers_.erase(entry); });
}

std::vector<RefusalSummary::Consumer> RefusalSummary::consumers() const {
  std::vector<Consumer> sorted;
  sorted.reserve(consumers_.size());
  for (const auto& entry : consumers_) sorted.push_back(entry.second);
  std::sort(sorted.begin(), sorted.end(), [](const Consumer& a, const Consumer& b) {
    return std::tie(b.refusals, a.id) < std::tie(a.refusals, b.id);
  });
  return sorted;
}

}  // namespace tilegate::detail
