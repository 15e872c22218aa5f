#include "store/redis/private_sockets.hpp"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "store/mutex.hpp"

namespace tilegate::redis {
namespace {

struct SocketList {
  detail::Mutex mutex;
  std::vector<int> sockets ABSL_GUARDED_BY(mutex);
};

SocketList& socket_list() {
  // Never destroyed: a store may be closed, or the host may fork, while the process exits.
  static SocketList* const list = [] {
    auto* fresh = new SocketList;
    // The child closes them at once. Later their numbers could belong to other files.
    pthread_atfork([]() ABSL_NO_THREAD_SAFETY_ANALYSIS { socket_list().mutex.lock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS { socket_list().mutex.unlock(); },
                   []() ABSL_NO_THREAD_SAFETY_ANALYSIS {
                     for (const int socket : socket_list().sockets) ::close(socket);
                     socket_list().sockets.clear();
                     socket_list().mutex.unlock();
                   });
    return fresh;
  }();
  return *list;
}

}  // namespace

int open_private_socket(int family) {
  SocketList& list = socket_list();
  const detail::MutexLock lock(list.mutex);
  list.sockets.reserve(list.sockets.size() + 1);
  const int socket = ::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket >= 0) list.sockets.push_back(socket);
  return socket;
}

void close_private_socket(int socket, const std::function<void()>& close) {
  SocketList& list = socket_list();
  const detail::MutexLock lock(list.mutex);
  list.sockets.erase(std::remove(list.sockets.begin(), list.sockets.end(), socket),
                     list.sockets.end());
  close();
}

}  // namespace tilegate::redis
