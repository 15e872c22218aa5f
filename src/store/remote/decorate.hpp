#pragma once

// The options of a Redis URL that choose what stands in front of the store.

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "store/leasing_store.hpp"
#include "store/remote/fail_modes.hpp"
#include "store/store_url.hpp"

namespace tilegate::remote {

/// docs/reference/stores.md describes each.
struct DecoratorOptions {
  std::optional<std::string> fallback;  ///< A `file:` URL.
  std::uint32_t journal_capacity = kJournalCapacity;
  Micros refusal_cache = kSecond;  ///< 0 for none.
  Units lease = 0;                 ///< 0 for none.
  UpkeepBy upkeep = UpkeepBy::thread;
};

DecoratorOptions take_decorator_options(detail::StoreUrl& url);

/// From the outside in: leases, the refusal cache, fail modes, `store`. Opens the fallback's files.
absl::StatusOr<std::shared_ptr<CounterStore>> decorate(
    const std::shared_ptr<detail::LeasingStore>& store, const DecoratorOptions& decorators);

}  // namespace tilegate::remote
