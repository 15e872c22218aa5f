#pragma once

#include "tilegate/mapserver.hpp"

namespace tilegate::mapserver {

/// Puts the API key of the request's URL into the URLs that the loaded map will announce. Clients
/// follow those, and would otherwise have no key after their first request.
void keep_key_in_urls(mapservObj& mapserv, const Policy& policy);

}  // namespace tilegate::mapserver
