#include "tilegate/policy/load.hpp"

#include <utility>

#include "policy/advice.hpp"
#include "policy/files.hpp"

namespace tilegate {
namespace {

using LoadResult = absl::StatusOr<std::shared_ptr<const Policy>>;

LoadResult build_what_was_read(PolicyDefinition definition, policy_file::Report report,
                               const LoadOptions& options) {
  std::shared_ptr<const Policy> policy;
  // With a section missing, every reference to it would be reported as well.
  if (!report.incomplete()) {
    const bool well_formed = report.errors() == 0;
    if (options.amend) options.amend(definition);
    Diagnostics found;
    const LoadResult built = Policy::build(std::move(definition), &found);
    for (const Diagnostic& each : found.all()) {
      // A warning may be about what a malformed value left unset.
      if (well_formed || each.severity == Severity::error) report.add(each);
    }
    if (report.errors() == 0) {
      policy = *built;
      if (options.diagnostics != nullptr) policy_file::advise(policy->compiled(), report);
    }
  }

  const Diagnostics problems = std::move(report).finish();
  if (options.diagnostics != nullptr) {
    for (const Diagnostic& each : problems.all()) options.diagnostics->add(each);
  }
  if (!policy) return problems.status();
  return policy;
}

}  // namespace

LoadResult policy_file::load(const std::filesystem::path& path, const LoadOptions& options,
                             BeforeRead before_read, Documents* documents) {
  PolicyDefinition definition;
  Report report;
  Files(definition, report, std::move(before_read), documents).read_file(path);
  return build_what_was_read(std::move(definition), std::move(report), options);
}

LoadResult load_policy(const std::string& path, const LoadOptions& options) {
  return policy_file::load(path, options, {});
}

LoadResult parse_policy(std::string_view text, const LoadOptions& options) {
  PolicyDefinition definition;
  policy_file::Report report;
  policy_file::Files(definition, report).read_text(text, options.text_name);
  return build_what_was_read(std::move(definition), std::move(report), options);
}

}  // namespace tilegate
