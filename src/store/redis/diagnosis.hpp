#pragma once

#include <vector>

#include "store/redis/options.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::redis {

/// Checks the settings and the clock of one primary for what loses counts. Blocks. What the server
/// will not tell, as hosted ones and narrow ACLs do not, is a warning.
void diagnose(const Options& options, const Address& server, std::vector<HealthFinding>& findings);

}  // namespace tilegate::redis
