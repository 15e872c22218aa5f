#pragma once

#include <string>
#include <string_view>

namespace tilegate::mapserv {

/// Writes each line of the message to standard error. Thread-safe.
void log(std::string_view message);

/// The latest lines that were logged since the last call. Under FastCGI standard error often leads
/// nowhere, so they go to the web server with the next request too. Thread-safe.
std::string take_logged();

}  // namespace tilegate::mapserv
