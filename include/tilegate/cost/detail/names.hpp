#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>
#include <string_view>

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

inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && !CaselessOrder{}(a, b) && !CaselessOrder{}(b, a);
}

/// `roads` of `ms:roads`.
inline std::string_view without_prefix(std::string_view name) {
  return name.substr(name.rfind(':') + 1);
}

}  // namespace tilegate::detail
