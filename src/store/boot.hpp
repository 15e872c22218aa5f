#pragma once

#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <fstream>
#include <string>

#include "tilegate/clock.hpp"
#include "tilegate/limits/key.hpp"

namespace tilegate::detail {

/// One start of the machine, and its clocks now.
struct Boot {
  std::string id;
  Instant now;
};

inline absl::StatusOr<Boot> this_boot() {
  constexpr const char* kSource = "/proc/sys/kernel/random/boot_id";
  Boot boot = {{}, SystemClock().now()};
  if (std::getline(std::ifstream(kSource), boot.id)) return boot;
  return absl::FailedPreconditionError(
      fmt::format("a store file needs {} to be readable", kSource));
}

inline Key key_of(const Boot& boot) { return Key::of(KeyKind::session, boot.id); }

}  // namespace tilegate::detail
