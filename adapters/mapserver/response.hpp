#pragma once

#include <string_view>

namespace tilegate::mapserver {

/// Writes to MapServer's standard output.
void write_output(std::string_view text);

}  // namespace tilegate::mapserver
