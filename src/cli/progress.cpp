#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

namespace tilegate::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{200};
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::optional<std::uintmax_t> total_bytes)
    : total_bytes_(total_bytes),
      enabled_(isatty(STDERR_FILENO) == 1),
      due_(std::chrono::steady_clock::now() + kRedrawInterval) {}

void Progress::update(std::uint64_t lines, std::uintmax_t bytes) {
  if (!enabled_ || std::chrono::steady_clock::now() < due_) return;
  due_ = std::chrono::steady_clock::now() + kRedrawInterval;
  showing_ = true;
  std::string line = fmt::format("{}{} lines", kEraseLine, lines);
  if (total_bytes_ > 0U)
    line += fmt::format(", {}%", std::min(bytes, *total_bytes_) * 100 / *total_bytes_);
  std::cerr << line;
}

void Progress::clear() {
  if (std::exchange(showing_, false)) std::cerr << kEraseLine;
}

}  // namespace tilegate::cli
