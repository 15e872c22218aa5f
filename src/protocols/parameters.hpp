#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/types/span.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "protocols/reading.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::protocols {

struct Parameter {
  std::string_view name;
  std::string_view value;  ///< `+` is a space. A broken escape stays as it was written.
  /// The value has a broken escape or a NUL, which servers read in different ways.
  bool broken = false;

  bool is(std::string_view other) const { return detail::equals_ignoring_case(name, other); }
};

/// A request's decoded parameters, in order and with duplicates: the query's, then a form body's.
/// Decoded text and flaws go to the `Reading`, which must outlive this.
class Parameters {
 public:
  static constexpr std::size_t kMaxCount = 256;

  explicit Parameters(Reading& reading) : reading_(reading) {}

  /// Adds those of a query or a form body. A name that has a broken escape, a NUL or an escaped
  /// `=` is a flaw, because a server may take it for any other. So are more than `kMaxCount`,
  /// with `status_if_too_many`.
  void parse(std::string_view encoded, int status_if_too_many = 414);

  /// Adds one that is already decoded.
  void add(std::string_view name, std::string_view value);

  /// The first of this name, in any letter case, or null. It checks nothing.
  [[gnu::always_inline]] const Parameter* find(std::string_view name) const {
    for (const Parameter& parameter : candidates(name)) {
      if (parameter.is(name)) return &parameter;
    }
    return nullptr;
  }
  [[gnu::always_inline]] bool has(std::string_view name) const { return find(name) != nullptr; }
  bool has_any(std::initializer_list<std::string_view> names) const {
    return std::any_of(names.begin(), names.end(), [this](auto name) { return has(name); });
  }

  /// The value of a parameter that decides the price, in any letter case; empty if it is absent.
  /// A broken value, or duplicates that differ, refuse the reading and count as absent.
  [[gnu::always_inline]] std::string_view value(std::string_view name) const {
    return agreed(name, false);
  }

  /// The same for a value whose own letter case does not matter, such as `REQUEST`'s.
  [[gnu::always_inline]] std::string_view keyword(std::string_view name) const {
    return agreed(name, true);
  }

  /// A run that holds every parameter of this name, and perhaps others.
  [[gnu::always_inline]] absl::Span<const Parameter> candidates(std::string_view name) const {
    const std::size_t hash = hash_of(name);
    if ((has_hash_[hash / 64] >> hash % 64 & 1) == 0) return {};
    return {&all_[runs_[hash].first], std::size_t{runs_[hash].last} - runs_[hash].first + 1};
  }

  /// For a parameter that may repeat: refuses the reading and returns false if it is broken.
  bool check(const Parameter& parameter) const;

  const Parameter* begin() const { return all_.data(); }
  const Parameter* end() const { return all_.data() + all_.size(); }
  bool empty() const { return all_.empty(); }

 private:
  /// Equal for names that are equal in any letter case. The readers ask for dozens of names that a
  /// request does not have, and this answers most of those without a search.
  [[gnu::always_inline]] static std::size_t hash_of(std::string_view name) {
    if (name.empty()) return 0;
    const auto letter = [](char c) { return static_cast<std::size_t>(c & 0x1F); };
    return (letter(name.front()) * 5 + letter(name.back()) * 11 + name.size() * 3) % kHashes;
  }

  /// The value of the first of this name; empty if there is none, or if it has refused the reading.
  [[gnu::always_inline]] std::string_view agreed(std::string_view name, bool ignore_case) const {
    const absl::Span<const Parameter> run = candidates(name);
    const Parameter* const first = run.empty() ? nullptr : agreed_among(run, name, ignore_case);
    return first != nullptr ? first->value : std::string_view();
  }

  void append(std::string_view name, std::string_view value, bool broken);
  void decode_and_append(std::string_view name, std::string_view value);
  bool has_room(int status);
  const Parameter* agreed_among(absl::Span<const Parameter> run, std::string_view name,
                                bool ignore_case) const;

  Reading& reading_;
  absl::InlinedVector<Parameter, 20> all_;

  static constexpr std::size_t kHashes = 128;
  struct Run {
    std::uint8_t first;
    std::uint8_t last;
  };
  std::array<std::uint64_t, kHashes / 64> has_hash_ = {};  // A bit for each.
  std::array<Run, kHashes> runs_;                          // Set only where `has_hash_` is.
};

}  // namespace tilegate::protocols
