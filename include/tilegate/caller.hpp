#pragma once

#include <optional>
#include <string_view>

#include "tilegate/policy/address.hpp"

namespace tilegate {

/// Who is asking, as the host has resolved it. Its views need only outlive the call.
struct Caller {
  std::string_view name = {};           ///< A consumer's `name` or `username`; empty if anonymous.
  std::optional<Address> address = {};  ///< For address rules, and to tell anonymous callers apart.
  std::string_view tier = {};           ///< For a name that the policy does not list.
  std::string_view session = {};        ///< Counts an anonymous caller in place of its address.
  std::string_view traceparent = {};    ///< The W3C header, by which a refusal is found again.
  std::string_view origin = {};         ///< The `Origin` header, or else `Referer`, for `origins`.
  std::string_view user_agent = {};     ///< For `user_agents`, which look at its first 255 bytes.
};

}  // namespace tilegate
