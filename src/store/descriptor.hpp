#pragma once

#include <absl/status/status.h>

#include <cerrno>
#include <chrono>
#include <string_view>
#include <utility>

namespace tilegate::detail {

/// An open file or folder. Negative if opening it failed, and `errno` then says why.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

/// An exclusive `flock`. It gives up at a deadline, so that a stopped holder blocks nobody.
class FileLock {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kLongestWait{1};

  explicit FileLock(const Descriptor& file,
                    Clock::time_point deadline = Clock::now() + kLongestWait);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  bool held() const { return held_; }

 private:
  int file_;
  bool held_ = false;
};

/// Returns false, and sets `errno`, if not all bytes were written.
bool write_whole(const Descriptor& file, std::string_view bytes);

/// `cannot ACTION PATH: what the error means`
absl::Status file_failure(std::string_view action, std::string_view path, int error = errno);

}  // namespace tilegate::detail
