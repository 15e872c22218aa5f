#include "log.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <utility>

#include "store/mutex.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::mapserv {
namespace {

constexpr std::size_t kMaxUnsentSize = 8192;

detail::Mutex log_mutex;
std::string unsent ABSL_GUARDED_BY(log_mutex);

}  // namespace

void log(std::string_view message) {
  const detail::MutexLock lock(log_mutex);
  while (!message.empty()) {
    const std::string line = fmt::format("tilegate: {}\n", detail::take_until(message, '\n'));
    std::fputs(line.c_str(), stderr);
    unsent += line;
    while (unsent.size() > kMaxUnsentSize) unsent.erase(0, unsent.find('\n') + 1);
  }
}

std::string take_logged() {
  const detail::MutexLock lock(log_mutex);
  return std::exchange(unsent, {});
}

}  // namespace tilegate::mapserv
