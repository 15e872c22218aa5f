#pragma once

#include <absl/functional/function_ref.h>

namespace tilegate::mapserv {

/// Whether standard input is a socket to accept FastCGI requests on.
bool is_fastcgi();

/// SIGTERM and SIGUSR1 then make `serve_fastcgi` return after the request in hand, or at its start.
void stop_accepting_at_signals();

/// Calls `serve` with the variables of each request and the socket that it came on, while
/// MapServer's standard streams and this thread's `getenv` are that request's.
void serve_fastcgi(absl::FunctionRef<void(const char* const*, int)> serve);

}  // namespace tilegate::mapserv
