#include <string>
#include <vector>

#include "fuzz/targets.hpp"
#include "tilegate/policy/detail/plan.hpp"

namespace tilegate::fuzz {
namespace {

/// The textbook way, which takes the product of the two lengths.
bool matches_by_table(std::string_view pattern, std::string_view text) {
  std::vector<bool> fits(text.size() + 1);  // Whether the pattern so far takes that many bytes.
  fits[0] = true;
  for (const char& wanted : pattern) {
    std::vector<bool> next(fits.size());
    for (std::size_t size = 0; size < fits.size(); ++size) {
      next[size] = wanted == '*'
                       ? fits[size] || (size > 0 && next[size - 1])
                       : size > 0 && fits[size - 1] &&
                             detail::equals_ignoring_case({&wanted, 1}, text.substr(size - 1, 1));
    }
    fits = next;
  }
  return fits.back();
}

}  // namespace

bool try_client(std::string_view input) {
  const std::vector<std::string> entries = {std::string(detail::take_until(input, '\n'))};
  const std::string_view pattern = std::string_view(entries[0]).substr(0, kMaxNameSize);
  const std::string_view start = input.substr(0, kMaxNameSize);
  require(detail::matches_wildcards(pattern, start) == matches_by_table(pattern, start),
          "wildcards match as the textbook says");

  const detail::OriginPatterns origins(entries);
  const std::string shown = detail::origin_text(input);
  require(shown.find_first_of(" <>\"&@?#\\\r\n") == shown.npos,
          "an origin is shown without a path");
  require(detail::origin_text(start) == shown, "the start that is kept of a header has its origin");
  require(origins.holds(shown) == origins.holds(input), "a recorded origin is decided alike");
  return origins.holds(input) || detail::matches_wildcards(pattern, start);
}

}  // namespace tilegate::fuzz
