#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <optional>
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
  const Parameter* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }

  /// The value of a parameter that decides the price, in any letter case; none if it is absent.
  /// A broken value, or duplicates that differ, refuse the reading and give none.
  std::optional<std::string_view> value(std::string_view name) const;

  /// The same for a value whose own letter case does not matter, such as `REQUEST`'s.
  std::optional<std::string_view> keyword(std::string_view name) const;

  /// For a parameter that may repeat: refuses the reading and returns false if it is broken.
  bool check(const Parameter& parameter) const;

  const Parameter* begin() const { return all_.data(); }
  const Parameter* end() const { return all_.data() + all_.size(); }
  bool empty() const { return all_.empty(); }

 private:
  bool has_room(int status);
  std::optional<std::string_view> agreed_value(std::string_view name, bool ignore_case) const;

  Reading& reading_;
  absl::InlinedVector<Parameter, 20> all_;
};

}  // namespace tilegate::protocols
