#include "log.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <mutex>
#include <utility>

#include "tilegate/detail/text.hpp"

namespace tilegate::mapserv {
namespace {

constexpr std::size_t kMaxUntakenSize = 8192;

std::mutex log_mutex;
std::string untaken;

}  // namespace

void log(std::string_view message) {
  const std::lock_guard guard(log_mutex);
  while (!message.empty()) {
    const std::string line = fmt::format("tilegate: {}\n", detail::take_until(message, '\n'));
    std::fputs(line.c_str(), stderr);
    untaken += line;
    while (untaken.size() > kMaxUntakenSize) untaken.erase(0, untaken.find('\n') + 1);
  }
}

std::string take_logged() {
  const std::lock_guard guard(log_mutex);
  return std::exchange(untaken, {});
}

}  // namespace tilegate::mapserv
