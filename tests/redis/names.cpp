// Stands in for the system's resolver, so that no test asks a name server.

#include "redis/names.hpp"

#include <absl/strings/match.h>
#include <dlfcn.h>
#include <netdb.h>

#include <mutex>

namespace tilegate::redis {

std::shared_mutex& name_server() {
  static auto* const mutex = new std::shared_mutex;
  return *mutex;
}

}  // namespace tilegate::redis

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  const std::shared_lock answering(tilegate::redis::name_server());
  if (name == nullptr || !absl::EndsWith(name, ".test")) return EAI_NONAME;
  static const auto real =
      reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  return real("127.0.0.1", service, hints, found);
}
