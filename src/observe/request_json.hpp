#pragma once

// A `MapRequest` in an audit record: all that its price depends on, and none of its URL.

#include <nlohmann/json_fwd.hpp>

#include "tilegate/cost/map_request.hpp"

namespace tilegate::detail {

nlohmann::ordered_json request_json(const MapRequest& request);

/// The result has views of `json`. Throws `nlohmann::json::exception` if that is malformed.
MapRequest request_from_json(const nlohmann::ordered_json& json);

}  // namespace tilegate::detail
