#include "admin/recorded_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "admin/error.hpp"
#include "admin/input.hpp"
#include "admin/text.hpp"
#include "observe/audit_folder.hpp"
#include "policy/files.hpp"
#include "policy/write.hpp"

namespace tilegate::admin {
namespace {

class NoPrice final : public CostModel {
  Estimate estimate(const MapRequest& /*request*/) const noexcept override { return {}; }
};

struct PolicyChange {
  Micros time = 0;
  std::string version;
  std::string previous;
};

void read_policy_changes(const std::filesystem::path& file, std::vector<PolicyChange>& changes) {
  Input input(file);
  for (std::string line; std::getline(input.stream(), line);) {
    if (line.find("\"policy\"") == std::string::npos) continue;
    const auto record = nlohmann::json::parse(line, nullptr, /*allow_exceptions=*/false);
    const auto text = [&](const char* key) {
      const auto found = record.find(key);
      return found != record.end() && found->is_string() ? found->get<std::string>() : "";
    };
    const std::optional<Micros> time = parse_time(text("time"));
    if (time && text("event") == "policy") {
      changes.push_back({*time, text("policy_version"), text("previous_version")});
    }
  }
  input.check();
}

}  // namespace

void require_audit_folder(const std::filesystem::path& audit) {
  if (!is_directory(audit / detail::AuditFolder::current_policy_link().parent_path())) {
    throw Error(fmt::format("'{}' is no audit folder", audit.string()));
  }
}

std::shared_ptr<const Policy> load_recorded_policy(const std::filesystem::path& audit,
                                                   const std::string& version,
                                                   std::shared_ptr<const CostModel> host_model) {
  if (version.find_first_not_of("0123456789abcdef") != version.npos) {
    throw Error("the record's policy version is malformed");
  }
  if (!host_model) host_model = std::make_shared<NoPrice>();
  LoadOptions options;
  options.text_name = audit / detail::AuditFolder::policy_file(version);
  const std::string text = Input(options.text_name).read_all(policy_file::kMaxPolicyBytes);
  const auto copy = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!copy.is_object()) throw Error(options.text_name + " is malformed");
  options.amend = [&](PolicyDefinition& definition) {
    for (const auto& name : copy.value(policy_file::kPricedByHost, nlohmann::json::array())) {
      if (name.is_null()) definition.defaults.cost_model = host_model;
      for (Domain& domain : definition.domains) {
        if (name == domain.name) domain.settings.cost_model = host_model;
      }
    }
  };
  std::shared_ptr<const Policy> loaded = required(parse_policy(text, options));
  if (loaded->version() != version &&
      detail::version_of(loaded->compiled(), /*as_first_release=*/true) != version) {
    throw Error(
        fmt::format("{} has been altered: it is version {}", options.text_name, loaded->version()));
  }
  return loaded;
}

std::vector<PolicyTerm> policy_terms(const std::filesystem::path& audit) {
  require_audit_folder(audit);
  std::vector<PolicyChange> changes;
  if (const auto days = audit / detail::AuditFolder::kSystem; is_directory(days)) {
    for (const auto& day : std::filesystem::directory_iterator(days)) {
      if (day.path().extension() == ".jsonl") read_policy_changes(day.path(), changes);
    }
  }
  std::sort(changes.begin(), changes.end(),
            [](const auto& a, const auto& b) { return a.time < b.time; });

  std::vector<PolicyTerm> terms;
  const std::string first =
      changes.empty() ? detail::AuditFolder::current_version(audit) : changes.front().previous;
  if (!first.empty()) terms.push_back({first});
  for (const PolicyChange& change : changes) {
    if (!terms.empty()) terms.back().until = change.time;
    terms.push_back({change.version, change.time});
  }
  return terms;
}

}  // namespace tilegate::admin
