#pragma once

#include <cstdint>
#include <string_view>

namespace tilegate::console {

/// The files that are built into the program.
enum class Asset : std::uint8_t { index, script, style, openapi };

std::string_view content_of(Asset asset);

}  // namespace tilegate::console
