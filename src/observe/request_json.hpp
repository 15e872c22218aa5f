#pragma once

// A `MapRequest` in an audit record: all that its price depends on, and none of its URL.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>

#include "tilegate/cost/map_request.hpp"

namespace tilegate::detail {

/// Throws `nlohmann::json::exception` for anything else. `get` would cast a real, such as 1e99.
std::int64_t whole_number(const nlohmann::ordered_json& number);
/// The same for a member, which is 0 if it is absent.
std::int64_t whole_number(const nlohmann::ordered_json& object, const char* key);

nlohmann::ordered_json request_json(const MapRequest& request);

/// The result has views of `json`. Throws `nlohmann::json::exception` if that is malformed.
MapRequest request_from_json(const nlohmann::ordered_json& json);

}  // namespace tilegate::detail
