#pragma once

#include <absl/functional/function_ref.h>

namespace tilegate::mapserv {

/// Whether standard input is a socket to accept FastCGI requests on.
bool is_fastcgi();

/// Calls `serve` with the variables of each request and the socket that it came on, while
/// MapServer's standard streams and this thread's `getenv` are that request's. SIGTERM and SIGUSR1
/// make it return after the one in hand.
void serve_fastcgi(absl::FunctionRef<void(const char* const*, int)> serve);

}  // namespace tilegate::mapserv
