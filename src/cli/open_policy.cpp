#include "cli/open_policy.hpp"

#include <algorithm>
#include <utility>

#include "cli/console.hpp"
#include "policy/files.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/store/memory_store.hpp"
#ifdef TILEGATE_WITH_GDAL
#include "tilegate/gdal.hpp"
#endif

namespace tilegate::cli {
namespace {

http::Filter open_filter(std::shared_ptr<const Policy> policy, std::shared_ptr<const Clock> clock) {
  http::FilterOptions options;
#ifdef TILEGATE_WITH_GDAL
  options.crs_resolver = gdal::make_crs_resolver();
#endif
  return http::Filter(std::make_shared<Gate>(std::move(policy), std::make_shared<MemoryStore>(),
                                             GateOptions{std::move(clock)}),
                      std::move(options));
}

}  // namespace

std::shared_ptr<const Policy> try_policy(const std::string& path, Diagnostics& diagnostics) {
  LoadOptions options;
  options.diagnostics = &diagnostics;
  if (path != "-") return load_policy(path, options).value_or(nullptr);
  Input input(path);
  options.text_name = input.name();
  return parse_policy(input.read_all(policy_file::kMaxPolicyBytes), options).value_or(nullptr);
}

std::shared_ptr<const Policy> open_policy(const std::string& path) {
  Diagnostics diagnostics;
  if (std::shared_ptr<const Policy> policy = try_policy(path, diagnostics)) return policy;
  for (const Diagnostic& found : diagnostics.all()) {
    if (found.severity == Severity::error) tell(printable(found.to_string()));
  }
  throw Failure("the policy cannot be used");
}

Sandbox::Sandbox(const std::string& policy_path)
    : policy_(open_policy(policy_path)), filter_(open_filter(policy_, clock_)) {}

void refuse_two_standard_inputs(const std::vector<std::string>& paths) {
  if (std::count(paths.begin(), paths.end(), "-") > 1) {
    throw Failure("only one file can be - (standard input)", Exit::bad_usage);
  }
}

}  // namespace tilegate::cli
