#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include "tilegate/limits/key.hpp"

namespace tilegate::test {

/// Two names of 32 bytes, with no control character, whose consumer keys are the same in all 128
/// bits. XXH3 uses the first two words only by their sum and by the product of their masked values,
/// so exchanging the two factors changes nothing.
inline std::pair<std::string, std::string> colliding_names() {
  const auto seed = static_cast<std::uint64_t>(KeyKind::consumer);
  const std::uint64_t masks =
      (XXH_readLE64(XXH3_kSecret) + seed) ^ (XXH_readLE64(XXH3_kSecret + 8) - seed);
  const auto is_plain = [](unsigned byte) { return byte >= 0x20 && (byte < 0x7F || byte >= 0xA0); };
  std::pair<std::string, std::string> names = {std::string(32, 'x'), std::string(32, 'x')};
  std::mt19937 random(1);
  for (std::size_t i = 0; i < 8; ++i) {
    const auto mask = static_cast<unsigned>(masks >> (8 * i) & 0xFF);
    unsigned first = 0;
    unsigned second = 0;
    while (!is_plain(first) || !is_plain(second) || ((first ^ second) & mask) != mask) {
      first = random() % 256;
      second = random() % 256;
    }
    names.first[i] = static_cast<char>(first);
    names.first[8 + i] = static_cast<char>(second);
    names.second[i] = static_cast<char>(second ^ mask);
    names.second[8 + i] = static_cast<char>(first ^ mask);
  }
  return names;
}

}  // namespace tilegate::test
