#pragma once

#include <string>

#include "console/operations.hpp"

namespace tilegate::console {

/// The rows of the usage history that the request asks for. An empty `consumer` adds up all.
Json history_json(Call& call, const std::string& consumer);

}  // namespace tilegate::console
