#pragma once

// A usage report as JSON and CSV. docs/reference/cli.md describes both.

#include <absl/functional/function_ref.h>

#include <string_view>

#include "admin/json.hpp"
#include "admin/usage.hpp"

namespace tilegate::admin {

Json usage_json(const UsageRow& row, const UsageReport& report);
/// Passes on the heading and each row, without their line ends.
void write_usage_csv(const UsageReport& report,
                     absl::FunctionRef<void(std::string_view)> write_line);

}  // namespace tilegate::admin
