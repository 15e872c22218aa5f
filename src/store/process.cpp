#include "store/process.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <string_view>
#include <utility>

#include "store/descriptor.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {

std::optional<TaskStatus> status_of_task(pid_t id) noexcept {
  std::array<char, 512> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/stat", id);
  const Descriptor file(open(text.data(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  const ssize_t size = read(file.get(), text.data(), text.size());

  // The second field is the program's name in brackets, which may hold any character.
  std::string_view fields(text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const std::size_t name_end = fields.rfind(") ");
  if (name_end == fields.npos || name_end + 2 == fields.size()) return std::nullopt;
  fields.remove_prefix(name_end + 2);
  TaskStatus status = {fields[0]};
  for (int field = 3; field < 22; ++field) take_until(fields, ' ');
  std::from_chars(fields.data(), fields.data() + fields.size(), status.start_time);
  return status;
}

std::thread start_quiet_thread(std::function<void()> work) {
  // A thread inherits its creator's mask, so there is no moment at which it could take a signal.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const absl::Cleanup restore = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  return std::thread(std::move(work));
}

}  // namespace tilegate::detail
