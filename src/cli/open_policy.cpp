#include "cli/open_policy.hpp"

#include <algorithm>
#include <utility>

#include "admin/input.hpp"
#include "cli/terminal.hpp"
#include "policy/files.hpp"
#include "tilegate/policy/load.hpp"
#ifdef TILEGATE_WITH_GDAL
#include "tilegate/gdal.hpp"
#endif

namespace tilegate::cli {

std::shared_ptr<const Policy> try_policy(const std::string& path, Diagnostics& diagnostics) {
  LoadOptions options;
  options.diagnostics = &diagnostics;
  if (path != "-") return load_policy(path, options).value_or(nullptr);
  admin::Input input(path);
  options.text_name = input.name();
  return parse_policy(input.read_all(policy_file::kMaxPolicyBytes), options).value_or(nullptr);
}

std::shared_ptr<const Policy> open_policy(const std::string& path) {
  Diagnostics diagnostics;
  if (std::shared_ptr<const Policy> policy = try_policy(path, diagnostics)) return policy;
  for (const Diagnostic& found : diagnostics.all()) {
    if (found.severity == Severity::error) tell(printable(found.to_string()));
  }
  throw Error("the policy cannot be used");
}

analysis::Sandbox open_sandbox(const std::string& path) {
  http::FilterOptions options;
#ifdef TILEGATE_WITH_GDAL
  options.crs_resolver = gdal::make_crs_resolver();
#endif
  return {open_policy(path), std::move(options)};
}

void refuse_two_standard_inputs(const std::vector<std::string>& paths) {
  if (std::count(paths.begin(), paths.end(), "-") > 1) {
    throw BadUsage("only one file can be - (standard input)");
  }
}

}  // namespace tilegate::cli
