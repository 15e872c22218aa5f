#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

/// Orders names without regard to the case of ASCII letters.
struct CaselessOrder {
  using is_transparent = void;

  bool operator()(std::string_view a, std::string_view b) const {
    return std::lexicographical_compare(
        a.begin(), a.end(), b.begin(), b.end(), [](unsigned char left, unsigned char right) {
          return absl::ascii_tolower(left) < absl::ascii_tolower(right);
        });
  }
};

/// Whether `name` is one of `names`, in any letter case.
inline bool is_named(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(),
                     [name](std::string_view other) { return equals_ignoring_case(name, other); });
}

/// `roads` of `ms:roads`.
inline std::string_view without_prefix(std::string_view name) {
  return name.substr(name.rfind(':') + 1);
}

}  // namespace tilegate::detail
