#pragma once

// Inline, its seed and the choice by length are folded away, which saves half of its time.
#ifndef XXH_INLINE_ALL
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace tilegate {

/// What a key stands for. Equal names of different kinds get unrelated keys. Stores keep keys, so
/// these numbers never change.
enum class KeyKind : std::uint8_t {
  consumer = 1,
  channel = 2,
  address = 3,
  session = 4,
  overflow = 5,
  domain = 6,
  counters = 7,
  pool = 8,
  network = 9,
};

/// The XXH3-128 hash of a name: the same in every process and release.
///
/// A policy hashes its names once. A counter's key is the sum of its parts' keys, so a decision
/// builds no string, and `a:b` in domain `c` cannot meet `a` in domain `b:c`.
struct Key {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static Key of(KeyKind kind, std::string_view name) {
    auto [low, high] =
        XXH3_128bits_withSeed(name.data(), name.size(), static_cast<XXH64_hash_t>(kind));
    // Keeps GCC from joining the halves on the stack, a stall that is longer than the hashing.
    __asm__("" : "+r"(low), "+r"(high));
    return {low, high};
  }

  friend constexpr Key operator+(Key a, Key b) { return {a.low + b.low, a.high + b.high}; }
  friend constexpr bool operator==(Key a, Key b) { return a.high == b.high && a.low == b.low; }
  friend constexpr bool operator!=(Key a, Key b) { return !(a == b); }
};

}  // namespace tilegate
