#pragma once

// Gives each domain its settings and cost models.

#include <fmt/format.h>

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "tilegate/cost/standard_cost_model.hpp"
#include "tilegate/policy/detail/check_rules.hpp"

namespace tilegate::detail {

class PerRequestCost final : public CostModel {
 public:
  Estimate estimate(const MapRequest& /*request*/) const noexcept override { return {{1, 1}}; }
};

class AdjustedCost final : public CostModel {
 public:
  AdjustedCost(std::shared_ptr<const CostModel> model, AdjustEstimate adjust)
      : model_(std::move(model)), adjust_(std::move(adjust)) {}

  Estimate estimate(const MapRequest& request) const noexcept override try {
    Estimate estimate = model_->estimate(request);
    adjust_(request, estimate);
    return estimate;
  } catch (...) {
    return {{}, "The request could not be priced."};
  }

 private:
  std::shared_ptr<const CostModel> model_;
  AdjustEstimate adjust_;
};

class DomainCompiler {
 public:
  DomainCompiler(CompiledPolicy& policy, Diagnostics& report)
      : policy_(policy), defaults_(policy.definition.defaults), report_(report) {}

  void compile() {
    const PolicyDefinition& definition = policy_.definition;
    check_settings(defaults_);
    policy_.no_domain = resolve({}, {});
    for (const Domain& domain : definition.domains) {
      check_name(domain.name, "a domain's name", domain.origin, report_);
      check_settings(domain.settings);
      if (!add(domain.name, domain.settings,
               domain.settings.cost ? domain.origin : defaults_.origin, PricingBasis::formulas)) {
        report_duplicate("domains", domain.name, domain.origin, report_);
      }
    }
    const bool needs_default = definition.domains.empty() || !definition.channels.empty();
    if (needs_default && !policy_.domains_by_name.contains(kDefaultDomain)) {
      const auto basis = defaults_.cost ? PricingBasis::formulas : PricingBasis::per_request;
      add(kDefaultDomain, {}, defaults_.origin, basis);
    }
  }

 private:
  void check_settings(const DomainSettings& settings) {
    check_range("enforce_percent", settings.enforce_percent.value_or(0), 0, 100.0, settings.origin,
                report_);
    check_amount(settings.closed_above_cost.value_or(0), 0, "closed_above_cost", settings.origin,
                 report_);
    if (!settings.cors) return;
    for (const std::string& origin : *settings.cors) {
      if (!origin.empty() && origin.back() != '/' && header_text(origin) == origin) continue;
      report_.error(settings.origin, fmt::format("{} is no origin", quote(origin)),
                    "write it as a browser sends it, such as https://example.org, or use \"*\"");
    }
  }

  ResolvedDomain resolve(std::string_view name, const DomainSettings& own) const {
    ResolvedDomain domain;
    domain.name = name;
    domain.key = Key::of(KeyKind::domain, name);
    const auto inherit = [&](auto& value, auto member) {
      value = (own.*member).value_or((defaults_.*member).value_or(value));
    };
    inherit(domain.on_read_failure, &DomainSettings::on_read_failure);
    inherit(domain.on_write_failure, &DomainSettings::on_write_failure);
    inherit(domain.closed_above_cost, &DomainSettings::closed_above_cost);
    inherit(domain.enforce_percent, &DomainSettings::enforce_percent);
    inherit(domain.bulk_url, &DomainSettings::bulk_url);
    inherit(domain.async_url, &DomainSettings::async_url);
    inherit(domain.headers, &DomainSettings::headers);
    inherit(domain.retry_after, &DomainSettings::retry_after);
    inherit(domain.cors, &DomainSettings::cors);
    inherit(domain.max_wait, &DomainSettings::max_wait);
    return domain;
  }

  /// Returns whether the name is new.
  bool add(std::string_view name, const DomainSettings& own, const Origin& origin,
           PricingBasis basis) {
    ResolvedDomain& domain = policy_.domains.emplace_back(resolve(name, own));
    const auto& custom = own.cost_model ? own.cost_model : defaults_.cost_model;
    const CostSettings base =
        basis == PricingBasis::per_request
            ? one_a_request()
            : merge(defaults_.cost.value_or(CostSettings{}), own.cost.value_or(CostSettings{}));
    domain.pricings.push_back(pricing_of(base, custom, basis, origin));
    for (const Tier& tier : policy_.definition.tiers) {
      if (!tier.cost) continue;
      domain.pricings.push_back(
          pricing_of(merge(base, *tier.cost), custom, PricingBasis::formulas, tier.origin));
    }
    const auto& adjust = own.adjust_estimate ? own.adjust_estimate : defaults_.adjust_estimate;
    for (Pricing& pricing : domain.pricings) {
      if (adjust) {
        pricing.model = std::make_shared<AdjustedCost>(std::move(pricing.model), adjust);
        pricing.basis = PricingBasis::custom;
      }
    }
    if (policy_.domains.size() <= policy_.first_domains.size()) {
      policy_.first_domains[policy_.domains.size() - 1] = &domain;
    }
    return policy_.domains_by_name.emplace(name, &domain).second;
  }

  /// What a tier's `cost` is laid over where requests are only counted.
  static CostSettings one_a_request() {
    CostSettings settings;
    settings.zoom_weights = flat_weights();
    settings.write = settings.unknown = 1;
    return settings;
  }

  Pricing pricing_of(CostSettings settings, std::shared_ptr<const CostModel> custom,
                     PricingBasis basis, const Origin& origin) {
    const std::vector<CostProblem> problems = find_problems(settings);
    for (const CostProblem& problem : problems) {
      // Every domain and tier that inherits a bad setting finds it again.
      if (reported_.insert(problem.cause).second) {
        report_.error(origin, problem.cause, problem.remedy);
      }
    }
    if (custom) return {std::move(custom), PricingBasis::custom, std::move(settings)};
    if (basis == PricingBasis::per_request || !problems.empty()) {
      return {std::make_shared<PerRequestCost>(), basis, std::move(settings)};
    }
    auto model = std::make_shared<StandardCostModel>(settings);
    return {std::move(model), basis, std::move(settings)};
  }

  CompiledPolicy& policy_;
  const DomainSettings& defaults_;
  Diagnostics& report_;
  std::set<std::string> reported_;
};

}  // namespace tilegate::detail
