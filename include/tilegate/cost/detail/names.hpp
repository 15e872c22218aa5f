#pragma once

#include <absl/hash/hash.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cstddef>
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

/// The same for hash tables.
struct CaselessHash {
  using is_transparent = void;

  std::size_t operator()(std::string_view name) const {
    std::size_t hash = 0;
    for (std::array<char, 64> lower; !name.empty();) {
      const std::size_t size = std::min(name.size(), lower.size());
      std::transform(name.begin(), name.begin() + size, lower.data(),
                     [](unsigned char c) { return absl::ascii_tolower(c); });
      hash = absl::HashOf(hash, std::string_view(lower.data(), size));
      name.remove_prefix(size);
    }
    return hash;
  }
};

struct CaselessEqual {
  using is_transparent = void;

  bool operator()(std::string_view a, std::string_view b) const {
    return equals_ignoring_case(a, b);
  }
};

/// Whether `name` is one of `names`, in any letter case.
[[gnu::always_inline]] inline bool is_named(std::string_view name,
                                            std::initializer_list<std::string_view> names) {
  // Unlike `std::any_of`, this loop is inlined, and most names then differ in a constant size.
  // NOLINTNEXTLINE(readability-use-anyofallof)
  for (const std::string_view other : names) {
    if (equals_ignoring_case(name, other)) return true;
  }
  return false;
}

/// Whether two views are of the very same bytes, which takes no time however long they are.
inline bool is_same_view(std::string_view a, std::string_view b) {
  return a.data() == b.data() && a.size() == b.size();
}

/// `roads` of `ms:roads`.
inline std::string_view without_prefix(std::string_view name) {
  return name.substr(name.rfind(':') + 1);
}

}  // namespace tilegate::detail
