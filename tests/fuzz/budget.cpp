#include "fuzz/budget.hpp"

#ifdef TILEGATE_LIBFUZZER

#include <sanitizer/allocator_interface.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <utility>

#include "fuzz/targets.hpp"

namespace tilegate::fuzz {
namespace {

thread_local std::int64_t heap_held = 0;
thread_local std::int64_t heap_peak = 0;

void on_malloc(const volatile void* /*memory*/, std::size_t size) {
  heap_held += static_cast<std::int64_t>(size);
  heap_peak = std::max(heap_peak, heap_held);
}

void on_free(const volatile void* memory) {
  if (__sanitizer_get_ownership(memory) == 0) return;  // The sanitizer is about to report it.
  heap_held -= static_cast<std::int64_t>(__sanitizer_get_allocated_size(memory));
}

}  // namespace

void require_within(const Budget& budget, absl::FunctionRef<void()> work) {
  static const int hooks = __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
  require(hooks != 0, "the heap can be measured");
  const std::int64_t held_before = heap_held;
  const std::int64_t outer_peak = std::exchange(heap_peak, heap_held);
  const std::clock_t started = std::clock();
  work();
  const double seconds = static_cast<double>(std::clock() - started) / CLOCKS_PER_SEC;
  const auto bytes = static_cast<std::size_t>(heap_peak - held_before);
  heap_peak = std::max(heap_peak, outer_peak);
  require(seconds <= budget.cpu_seconds, "an input takes no more time than its budget");
  require(bytes <= budget.heap_bytes, "an input takes no more memory than its budget");
}

}  // namespace tilegate::fuzz

#else

void tilegate::fuzz::require_within(const Budget& /*budget*/, absl::FunctionRef<void()> work) {
  work();
}

#endif
