#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace tilegate {

/// From the most urgent to the least. More may come.
enum class LogLevel : std::uint8_t {
  error,    ///< Limits or bills are affected.
  warning,  ///< They may be, unless the operator acts.
  info,
};

/// Takes one line for the host's log. The line has no line end, holds no API key or password, and
/// lasts for the call only. The sink must not throw.
using LogSink = std::function<void(LogLevel, std::string_view)>;

}  // namespace tilegate
