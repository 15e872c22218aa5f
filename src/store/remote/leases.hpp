#pragma once

#include <memory>

#include "store/leasing_store.hpp"
#include "store/remote/upkeep.hpp"

namespace tilegate::remote {

/// Pays the requests of busy consumers from blocks that it takes from `leasing` in the background.
/// What no block covers goes to `inner`, which must be `leasing` or a decorator of it. No request
/// waits for a block. It tracks 4,096 consumers and channels at most.
/// `most` is what one process may hold of one counter, and so the most that a crash costs.
std::shared_ptr<CounterStore> with_leases(std::shared_ptr<CounterStore> inner,
                                          detail::LeasingStore& leasing, Units most,
                                          UpkeepBy driver);

}  // namespace tilegate::remote
