#pragma once

#include <unistd.h>

#include <cstdint>
#include <fstream>

namespace tilegate::test {

/// The memory that this process has in use.
inline std::int64_t resident_bytes() {
  std::int64_t size = 0;
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace tilegate::test
