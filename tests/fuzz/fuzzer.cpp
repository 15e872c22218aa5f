// libFuzzer's entry. TILEGATE_FUZZ_TARGET names the target.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "fuzz/budget.hpp"
#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets a variable.
  static const char* const name = std::getenv("TILEGATE_FUZZ_TARGET");
  const auto target = tilegate::fuzz::kTargets.at(name != nullptr ? name : "");
  // For an input of a few kilobytes. A request has a tighter budget of its own, by its size.
  constexpr tilegate::fuzz::Budget kAnyInput = {4, 64'000'000};
  tilegate::fuzz::require_within(kAnyInput,
                                 [&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
