#pragma once

// From a document to a `PolicyDefinition`. What is malformed is reported and then left out or
// replaced by something harmless, so that `Policy::build` finds only the problems that remain.

#include <optional>
#include <vector>

#include "policy/fields.hpp"
#include "tilegate/policy/definition.hpp"

namespace tilegate::policy_file {

const Keys& allowance_keys();
Allowance read_allowance(const Fields& fields);
/// A mapping that holds an allowance and nothing else, such as `per_visitor`.
std::optional<Allowance> read_stacked_allowance(const Value& value);

std::vector<Network> read_networks(const Value& list);
std::vector<std::string> read_origins(const Value& list);
std::vector<Rule> read_rules(const Value& list);

/// The keys with which a tier, or `anonymous`, gives one allowance in place of rules.
const Keys& short_form_keys();
/// The rules under `list_key`, or else the short form's one.
std::vector<Rule> read_rules_or_short_form(const Fields& fields, std::string_view list_key);

/// `quota_tier`, beside the rules that were read from the same mapping.
Entitlement read_entitlement(const Fields& fields, std::vector<Rule> rules);
Misplaced misplaced_own_limits();
Misplaced misplaced_tier();
Misplaced misplaced_queueing();

const Shape& consumer_shape();
void read_consumer(const Fields& fields, Consumer& consumer);

/// A time that may be zero, such as `max_wait`.
std::optional<Micros> read_duration(const Value& value);
/// A `pool` key. A null stands for `none`.
std::optional<Setting> read_pool_name(const Value& value);
const Keys& queueing_keys();
Queueing read_queueing(const Fields& fields);
const Shape& pool_shape();
void read_pool(const Fields& fields, Pool& pool);

std::optional<CostSettings> read_cost(const Value& block);

const Keys& domain_setting_keys();
/// Sets what `fields` gives, and leaves the rest.
void read_domain_settings(const Fields& fields, DomainSettings& settings);

/// The top level of one file.
const Shape& policy_shape();
/// The top-level keys that only one of a policy's files may give.
const Keys& policy_setting_keys();
/// Adds one file's lists and settings to `policy`.
void read_policy(const Fields& top, PolicyDefinition& policy);

}  // namespace tilegate::policy_file
