#pragma once

// API keys. A policy holds only their digests. Needs `tilegate::tilegate`.

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "tilegate/policy/definition.hpp"

namespace tilegate {

/// The key's SHA-256 digest. Thread-safe; never blocks or allocates.
ApiKeyDigest digest_api_key(std::string_view key) noexcept;

/// A new random key that is safe in a URL and a header. Thread-safe. Fails if the system has no
/// source of randomness.
absl::StatusOr<std::string> generate_api_key();

}  // namespace tilegate
