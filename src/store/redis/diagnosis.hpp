#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "store/redis/options.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::redis {

/// Runs the script with no request. It names `key`, which the primary must hold, since some managed
/// services refuse a script without one. Blocks. Fails if the script is refused, and adds a finding
/// for each restriction of such a service that would fail charges.
absl::Status try_script(const Options& options, const Address& server, const std::string& key,
                        std::vector<HealthFinding>& findings);

/// What the reply to `INFO` says of eviction, memory and persistence. `takes_no_snapshots` is
/// called only if there is no append-only file.
std::vector<HealthFinding> check_info(const std::string& text,
                                      absl::FunctionRef<bool()> takes_no_snapshots);

/// Checks the settings and the clock of one primary for what loses counts. Blocks. What the server
/// will not tell, as hosted ones and narrow ACLs do not, is a warning.
void diagnose(const Options& options, const Address& server, std::vector<HealthFinding>& findings);

}  // namespace tilegate::redis
