#pragma once

// Reading hashes for reports, wherever in a deployment they are. Every call blocks.

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "store/redis/session.hpp"

namespace tilegate::redis {

/// Gets the end of a key, and its fields and values in turn. A failure ends the reading.
using VisitHash = absl::FunctionRef<absl::Status(std::string_view suffix, const Reply& hash)>;

/// Reads the hash whose key is `prefix` and `suffix`, or all that begin with `prefix` if `suffix`
/// is empty. The latter fails while a cluster's slots are moving, since it could miss a key.
absl::Status read_hashes(const Options& options, const std::string& prefix,
                         const std::string& suffix, VisitHash visit);

/// The primaries, if they hold every slot between them.
absl::StatusOr<Topology> locate_all(Session& session);

}  // namespace tilegate::redis
