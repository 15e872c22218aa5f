#pragma once

#include <string>

#include "tilegate/observe/metrics.hpp"

/// Puts the answer to a scrape into `text`.
///
/// `tilegate::prometheus` defines this, and tells the linker to keep it by its name. In a program
/// without that library its address is null.
extern "C" [[gnu::weak]] void tilegate_write_metrics(tilegate::Metrics& metrics,
                                                     const tilegate::Gate& gate, std::string& text);
