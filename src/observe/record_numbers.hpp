#pragma once

// The whole numbers of an audit record. Each function throws `nlohmann::json::exception` for a
// value of another kind, where `get` would cast a real such as 1e99.

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>

namespace tilegate::detail {

inline std::int64_t whole_number(const nlohmann::ordered_json& number) {
  if (!number.is_number_unsigned()) return number.get_ref<const std::int64_t&>();
  return static_cast<std::int64_t>(std::min<std::uint64_t>(number.get<std::uint64_t>(), INT64_MAX));
}

/// The same for a member, which is 0 if it is absent.
inline std::int64_t whole_number(const nlohmann::ordered_json& object, const char* key) {
  return object.contains(key) ? whole_number(object.at(key)) : 0;
}

/// How many refusals a record that was read from a file stands for. It cannot be negative.
inline std::uint64_t refusal_count(const nlohmann::ordered_json& record) {
  return record.at("count").get_ref<const std::uint64_t&>();
}

}  // namespace tilegate::detail
