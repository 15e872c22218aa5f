#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>

namespace tilegate::fuzz {

/// What one piece of work may take in the fuzzer's build, which is many times slower than a real
/// one.
struct Budget {
  double cpu_seconds;
  std::size_t heap_bytes;  ///< The most that it holds at once.
};

/// Runs `work`, and throws if it took more than `budget`. Calls may nest. Only the fuzzer measures:
/// in the tests, this just runs it.
void require_within(const Budget& budget, absl::FunctionRef<void()> work);

}  // namespace tilegate::fuzz
