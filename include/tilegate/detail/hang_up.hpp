#pragma once

#include <poll.h>

namespace tilegate::detail {

/// Whether a socket's peer has closed it or stopped sending, even if input is still unread. Never
/// blocks.
inline bool has_hung_up(int socket) noexcept {
#ifdef POLLRDHUP
  constexpr short kPeerClosed = POLLRDHUP;
#else
  constexpr short kPeerClosed = POLLHUP;
#endif
  pollfd watched = {socket, kPeerClosed, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace tilegate::detail
