#include "store/descriptor.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <system_error>
#include <thread>

namespace tilegate::detail {

Descriptor::~Descriptor() {
  const int error = errno;
  if (number_ >= 0) close(number_);
  errno = error;
}

FileLock::FileLock(const Descriptor& file, Clock::time_point deadline) : file_(file.get()) {
  while (flock(file_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || Clock::now() > deadline) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  held_ = true;
}

// Closing the file would not do: a child that was forked meanwhile shares the lock.
FileLock::~FileLock() {
  if (held_) flock(file_, LOCK_UN);
}

bool write_whole(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

absl::Status file_failure(std::string_view action, std::string_view path, int error) {
  return absl::FailedPreconditionError(
      fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(error)));
}

}  // namespace tilegate::detail
