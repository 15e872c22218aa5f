#pragma once

// Sockets that stay in the process that opened them: `fork` and `exec` both close them.

#include <functional>

namespace tilegate::redis {

/// A stream socket of this address family, or -1 with `errno` set. Thread-safe.
int open_private_socket(int family);

/// Forgets `socket` and calls `close`, with no fork in between. Thread-safe.
void close_private_socket(int socket, const std::function<void()>& close);

}  // namespace tilegate::redis
