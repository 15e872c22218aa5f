#pragma once

#include <memory>

#include "tilegate/store/counter_store.hpp"

namespace tilegate::remote {

/// Remembers the balance of each caller that `inner` refuses, for `lifetime`, and refuses by itself
/// what does not fit that balance. It never admits by itself. It holds 16,384 callers at most.
std::shared_ptr<CounterStore> with_refusal_cache(std::shared_ptr<CounterStore> inner,
                                                 Micros lifetime);

}  // namespace tilegate::remote
