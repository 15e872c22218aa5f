#pragma once

#include <cstdint>
#include <memory>

#include "decorators/journal_region.hpp"
#include "decorators/upkeep.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::decorators {

inline constexpr std::uint32_t kJournalCapacity = 32'768;

struct FailModeOptions {
  /// The counters for `FailMode::local`. Null gives each process its own, in memory.
  std::shared_ptr<CounterStore> local;
  /// Null gives each process a journal of its own, in memory, with `journal_capacity`.
  std::shared_ptr<JournalRegion> journal;
  std::uint32_t journal_capacity = kJournalCapacity;
  UpkeepBy upkeep = UpkeepBy::thread;
};

/// Decides by `Charge::on_failure` what `inner` cannot, keeps a journal of the units that this
/// serves, and writes them back when `inner` returns.
///
/// `inner` must itself answer at once while it knows that it is down: only it can tell which of its
/// servers a charge needs.
std::shared_ptr<CounterStore> with_fail_modes(std::shared_ptr<CounterStore> inner,
                                              FailModeOptions options);

}  // namespace tilegate::decorators
