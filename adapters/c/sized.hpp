#pragma once

// Structs that a caller may have compiled from an older or a newer header.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>

#include "tilegate.h"

namespace tilegate::c {

/// Where each struct ended in its first release. These lines never change.
///
/// A member that is added must leave no padding before or after it, on any platform: callers do not
/// zero padding, and `size` would not tell it from a member. Only `tilegate_facts`, which is never
/// read, may end in padding; no later member may lie there.
template <class Struct>
inline constexpr std::size_t kFirstSize = Struct::is_not_sized;
template <>
inline constexpr std::size_t kFirstSize<tilegate_options> =
    offsetof(tilegate_options, flags) + sizeof(uint64_t);
template <>
inline constexpr std::size_t kFirstSize<tilegate_request> =
    offsetof(tilegate_request, parameter_count) + sizeof(size_t);
template <>
inline constexpr std::size_t kFirstSize<tilegate_result> =
    offsetof(tilegate_result, real_cost) + sizeof(int64_t);
template <>
inline constexpr std::size_t kFirstSize<tilegate_facts> =
    offsetof(tilegate_facts, flags) + sizeof(uint64_t);
template <>
inline constexpr std::size_t kFirstSize<tilegate_wait_options> =
    offsetof(tilegate_wait_options, flags) + sizeof(uint64_t);

/// No struct will ever be this large, so a larger `size` must be uninitialised.
inline constexpr std::size_t kLargestSize = 4096;

template <class Struct>
bool has_valid_size(const Struct* given) {
  return given != nullptr && given->size >= kFirstSize<Struct> && given->size <= kLargestSize;
}

/// A copy in today's layout. None if `size` is wrong, or a member from a newer header is set.
template <class Struct>
std::optional<Struct> read_sized(const Struct* given) {
  if (!has_valid_size(given)) return std::nullopt;
  const auto* const bytes = reinterpret_cast<const char*>(given);
  const std::size_t known = std::min(given->size, sizeof(Struct));
  if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; })) {
    return std::nullopt;
  }
  Struct copy{};
  std::memcpy(&copy, bytes, known);
  return copy;
}

/// Fills as much as the caller's struct holds, whose size must be valid, and zeroes the rest.
template <class Struct>
void write_sized(Struct value, Struct* given) {
  value.size = given->size;
  std::memset(given, 0, value.size);
  std::memcpy(given, &value, std::min(value.size, sizeof(Struct)));
}

}  // namespace tilegate::c
