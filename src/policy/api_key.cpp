#include "tilegate/policy/api_key.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>
#include <cstdint>

namespace tilegate {

// OpenSSL 3 deprecates these calls in favour of ones that allocate, and take a lock, every time.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
ApiKeyDigest digest_api_key(std::string_view key) noexcept {
  ApiKeyDigest digest;
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, key.data(), key.size());
  SHA256_Final(digest.data(), &context);
  return digest;
}
#pragma GCC diagnostic pop

absl::StatusOr<std::string> generate_api_key() {
  std::array<std::uint8_t, 20> random{};
  if (RAND_bytes(random.data(), static_cast<int>(random.size())) != 1) {
    return absl::UnavailableError("the system has no source of randomness for an API key");
  }
  // The prefix tells a key from a digest, and lets a secret scanner find one that has leaked.
  return fmt::format("tg_{:02x}", fmt::join(random, ""));
}

}  // namespace tilegate
