#pragma once

#include <string>

#include "cli/init/capabilities.hpp"

namespace tilegate::cli {

struct SitePolicy {
  bool is_for_host = false;      ///< It enforces no limit yet, and has a channel for every path.
  bool trusts_loopback = false;  ///< For a gateway on this machine.
  Catalogue catalogue;

  /// The starter policy with these edits. Throws if that would not load.
  std::string text() const;
};

}  // namespace tilegate::cli
