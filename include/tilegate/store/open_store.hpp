#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string_view>

#include "tilegate/store/counter_store.hpp"

namespace tilegate {

/// Opens the store that a URL names; docs/stores.md lists them. Needs `tilegate::tilegate`.
///
/// Thread-safe. May block on a local file. Fails on a bad URL or an unusable file, with a message
/// that holds no password.
absl::StatusOr<std::shared_ptr<CounterStore>> open_store(std::string_view url);

}  // namespace tilegate
