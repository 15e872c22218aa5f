#pragma once

// What the policy as a whole says about an entry.

#include "admin/editing/snapshot.hpp"
#include "console/message.hpp"

namespace tilegate::console {

/// The `Details` of openapi.yaml.
Json entry_details(const admin::Snapshot& snapshot, const admin::EntryId& id,
                   const admin::PolicyEntry& entry);

/// What a tile at a street map's zoom costs under a plan, which may be null, in the first domain.
Json sample_price(const Policy& policy, const detail::Plan* plan);

}  // namespace tilegate::console
