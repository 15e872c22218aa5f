#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "store/mutex.hpp"
#include "tilegate/log.hpp"

namespace tilegate::detail {

/// Lines that wait for the host's log. Each minute it takes at most 32 lines, and
/// none twice. Thread-safe.
class LogQueue {
 public:
  void add(LogLevel level, std::string text) {
    const auto now = std::chrono::steady_clock::now();
    const MutexLock lock(mutex_);
    const auto is_old = [&](const Line& line) { return now - line.added > kRepeatAfter; };
    lines_.erase(std::remove_if(lines_.begin(), lines_.end(), is_old), lines_.end());
    const auto is_same = [&](const Line& line) { return line.text == text; };
    if (lines_.size() < kMostLines && std::none_of(lines_.begin(), lines_.end(), is_same)) {
      lines_.push_back({level, std::move(text), now});
    }
  }

  void write_to(const LogSink& sink) {
    std::vector<Line> due;
    {
      const MutexLock lock(mutex_);
      for (Line& line : lines_) {
        if (!line.is_written) due.push_back(line);
        line.is_written = true;
      }
    }
    for (const Line& line : due) sink(line.level, line.text);
  }

 private:
  static constexpr std::chrono::minutes kRepeatAfter{1};
  static constexpr std::size_t kMostLines = 32;

  struct Line {
    LogLevel level;
    std::string text;
    std::chrono::steady_clock::time_point added;
    bool is_written = false;
  };

  Mutex mutex_;
  std::vector<Line> lines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace tilegate::detail
