#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "store/leasing_store.hpp"
#include "store/store_url.hpp"

/// Opens the Redis store of `url` into `store`, and calls `url.finish()`.
///
/// `tilegate::redis` defines this, and tells the linker to keep it by its name, which is why the
/// name is not mangled. In a program without that library its address is null.
extern "C" [[gnu::weak]] void tilegate_open_redis(
    tilegate::detail::StoreUrl& url,
    absl::StatusOr<std::shared_ptr<tilegate::detail::LeasingStore>>& store);
