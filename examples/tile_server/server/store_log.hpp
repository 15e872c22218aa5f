#pragma once

#include <string>
#include <string_view>

#include "tilegate/http/filter.hpp"

namespace tile_server {

/// Writes to standard error.
void log_line(std::string_view line);

/// Says which kind of store the filter has, and what is wrong with it. Of `url` only the scheme is
/// printed. Blocks on the store.
void report_store(const tilegate::http::Filter& filter, const std::string& url);

}  // namespace tile_server
