#pragma once

// What a request's headers say.

#include <optional>
#include <string_view>
#include <vector>

#include "tilegate/http/request.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::http {

/// The first header of this name, trimmed; empty if there is none.
std::string_view header(const Request& request, std::string_view name);

/// The last one, which is the nearest proxy's if a client has sent its own too.
std::string_view last_header(const Request& request, std::string_view name);

/// The method that a CORS preflight asks about; empty if the request is no preflight.
std::string_view preflight_method(const Request& request);

bool from_trusted_proxy(const Request& request, const std::vector<Network>& trusted_proxies);

/// The peer or, behind trusted proxies, the last `X-Forwarded-For` entry that is not one of them.
std::optional<Address> client_address(const Request& request,
                                      const std::vector<Network>& trusted_proxies);

}  // namespace tilegate::http
