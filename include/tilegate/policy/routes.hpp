#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "tilegate/policy/definition.hpp"

namespace tilegate::detail {

/// The channels' path templates, compiled for matching.
class Routes {
 public:
  /// Adds the next channel, whose number is `index`. Returns what is wrong with its template.
  std::optional<std::string> add(const Channel& /*channel*/, std::size_t /*index*/) { return {}; }
};

}  // namespace tilegate::detail
