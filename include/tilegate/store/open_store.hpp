#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string_view>

#include "tilegate/store/counter_store.hpp"

namespace tilegate {

/// Opens the store that a URL names (see docs/reference/stores.md). The empty URL is `memory:`.
/// Needs `tilegate::tilegate`, and for Redis `tilegate::redis`.
///
/// Thread-safe. May block on a local file. Fails on a bad URL or an unusable file, with a message
/// that holds no password. It does not connect to Redis; `admin()->health()` does, and says what is
/// wrong.
absl::StatusOr<std::shared_ptr<CounterStore>> open_store(std::string_view url);

}  // namespace tilegate
