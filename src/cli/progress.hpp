#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tilegate::cli {

/// A line on standard error that shows how far long work has come, if that is a terminal.
class Progress {
 public:
  explicit Progress(std::optional<std::uintmax_t> total_bytes);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void update(std::uint64_t lines, std::uintmax_t bytes);
  /// Makes room for other output. The line comes back with a later update.
  void clear();
  /// For work whose results scroll by on the same terminal.
  void turn_off() { enabled_ = false; }

 private:
  std::optional<std::uintmax_t> total_bytes_;
  bool enabled_;
  bool showing_ = false;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace tilegate::cli
