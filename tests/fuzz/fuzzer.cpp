// libFuzzer's entry. TILEGATE_FUZZ_TARGET names the target.

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets a variable.
  static const char* const name = std::getenv("TILEGATE_FUZZ_TARGET");
  tilegate::fuzz::kTargets.at(name != nullptr ? name
                                              : "")({reinterpret_cast<const char*>(data), size});
  return 0;
}
