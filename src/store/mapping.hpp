#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace tilegate::detail {

struct Unmap {
  std::size_t size = 0;
  void operator()(void* start) const { munmap(start, size); }
};

/// Mapped memory. Null if mapping it failed, and `errno` then says why.
using Mapping = std::unique_ptr<void, Unmap>;

/// Maps for reading and writing, with the `flags` of `mmap`. A file is mapped from its start.
inline Mapping map_memory(std::size_t size, int flags, int descriptor = -1) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  return {start != MAP_FAILED ? start : nullptr, Unmap{size}};
}

}  // namespace tilegate::detail
