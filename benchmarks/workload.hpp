#pragma once

// What every contestant is asked: 32-byte names in a seeded random order, under limits that admit
// all of it.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>

#include "contest.hpp"
#include "tilegate/limits/allowance.hpp"

namespace tilegate::bench {

inline constexpr Units kRate = 1000;
inline constexpr Units kBurst = 1'000'000'000'000;
inline constexpr Units kLimit = 100'000'000'000'000;

/// Its bucket is never full again after the first charge, so each charge does the whole refill.
inline Allowance roomy_allowance() { return {Bucket{Rate::per_second(kRate), kBurst}, {{kLimit}}}; }

inline std::string name_of(std::size_t number) { return fmt::format("consumer-{:023}", number); }

/// The names in a shuffled order. Only their last eight bytes differ and are kept: a real request
/// is in the cache when a limiter is asked, and a list of whole names would crowd the cache.
class Names {
 public:
  explicit Names(std::size_t count) : endings_(count) {
    for (std::size_t i = 0; i < count; ++i) name_of(i).copy(endings_[i].data(), 8, 24);
    std::shuffle(endings_.begin(), endings_.end(), std::mt19937(1));
  }

  std::size_t size() const { return endings_.size(); }

  /// Turns any name into the one at `index`.
  void spell(std::size_t index, std::string& name) const {
    std::memcpy(&name[24], endings_[index].data(), 8);
  }

 private:
  std::vector<std::array<char, 8>> endings_;
};

/// Times `decide(name)`, which must return `expected`, over `count` names that it has met before.
template <typename Decide>
Body over_names(std::size_t count, Decide decide, bool expected = true) {
  for (std::size_t i = 0; i < count; ++i) decide(std::string_view(name_of(i)));
  const auto names = std::make_shared<const Names>(count);
  const auto resume_at = std::make_shared<std::size_t>(0);
  return [=](benchmark::State& state) {
    const auto thread = static_cast<std::size_t>(state.thread_index());
    const std::size_t size = names->size();
    std::size_t next =
        thread == 0 ? *resume_at : thread * size / static_cast<std::size_t>(state.threads());
    std::string name = name_of(0);
    bool as_expected = true;
    for ([[maybe_unused]] auto iteration : state) {
      names->spell(next, name);
      as_expected &= decide(std::string_view(name)) == expected;
      if (++next == size) next = 0;
    }
    if (thread == 0) *resume_at = next;
    if (!as_expected) throw std::logic_error("a contestant did not do the work that is timed");
  };
}

}  // namespace tilegate::bench
