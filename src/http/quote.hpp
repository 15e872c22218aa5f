#pragma once

#include "tilegate/http/filter.hpp"

namespace tilegate::http {

/// What `Filter::quote` returns.
Quote make_quote(const Request& request, const Policy& policy, const FilterOptions& options);

}  // namespace tilegate::http
