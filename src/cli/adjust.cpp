#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/describe.hpp"
#include "cli/json.hpp"
#include "cli/live_store.hpp"
#include "cli/open_policy.hpp"
#include "cli/table.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_record.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::cli {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads users or changes the environment.
std::string operator_name() {
  if (const char* before_sudo = std::getenv("SUDO_USER")) return before_sudo;
  const passwd* user = getpwuid(geteuid());
  return user != nullptr ? user->pw_name : std::to_string(geteuid());
}
// NOLINTEND(concurrency-mt-unsafe)

const detail::ResolvedDomain& adjusted_domain(const Policy& policy, const std::string& name) {
  std::vector<std::string> names;
  for (const detail::ResolvedDomain& domain : policy.compiled().domains) {
    if (domain.name == name || (name.empty() && policy.compiled().domains.size() == 1))
      return domain;
    names.emplace_back(domain.name);
  }
  throw Failure("--domain must be one of " + printable(some_of(names)), Exit::bad_usage);
}

/// One change to one consumer's counters in one domain.
class Adjustment {
 public:
  Adjustment(const AdjustCommand& command, std::shared_ptr<const Policy> policy,
             CounterStore& store)
      : command_(command),
        policy_(std::move(policy)),
        store_(store),
        domain_(adjusted_domain(*policy_, command.domain)),
        account_(find_account(*policy_, command.consumer)),
        id_(account_ != nullptr ? account_->id : command.consumer),
        month_(policy_->calendar().month(now_.unix_seconds())) {
    const Month present = month_;
    if (!command.period.empty()) {
      month_ = parse_month(command.period, policy_->calendar(), now_.unix_seconds());
    }
    if (month_ == present) choose_rules();
    before_ = read();
    if (account_ == nullptr && !before_.meter) {
      throw Failure(fmt::format("the policy does not list '{}', and it has no meter in {} for {}",
                                printable(id_), printable(domain_.name), month_text(month_)));
    }
    // The bill would stop at 0, while a longer or wider quota took all of it.
    if (const Units bill = before_.meter.value_or(0); command.credit > bill) {
      throw Failure(fmt::format(
          "a credit of {} is more than the bill of {} in {} for {}; credit each domain and month "
          "by itself, or give back the quotas with --reset",
          command.credit, bill, printable(domain_.name), month_text(month_)));
    }
  }

  const std::string& consumer_id() const { return id_; }
  Micros time() const { return now_.wall; }

  /// Throws only if it is certain that nothing was changed.
  void apply() {
    if (command_.reset) {
      // More than any counter holds, or any bucket lacks.
      for (const auto& standing : before_.standings)
        give_back(standing, {now_, kMaxTotal, kMaxTotal, 0});
    } else if (command_.credit > 0) {
      give_back(only_rule(), {now_, 0, command_.credit, command_.credit});
    } else {
      debit();
    }
    try {
      after_ = read();
    } catch (const Failure&) {
      after_.reset();
    }
  }

  /// Whether the counters have moved as they should. Requests may have moved them too, but upwards.
  bool confirmed() const {
    if (command_.debit > 0) return debited_;
    if (!after_) return false;
    const Units before = before_.level(command_.reset);
    return before == 0 || after_->level(command_.reset) < before;
  }

  Json record() const {
    Json record = detail::audit_record("adjustment", now_.wall);
    record["action"] = command_.reset ? "reset" : command_.credit > 0 ? "credit" : "debit";
    if (!command_.reset) record["units"] = command_.credit + command_.debit;
    record["reason"] = command_.reason;
    record["by"] = operator_name();
    record["consumer"] = account_ != nullptr ? account_->consumer->name : id_;
    if (record["consumer"] != id_) record["consumer_id"] = id_;
    record["domain"] = domain_.name;
    record["period"] = month_text(month_);
    record["confirmed"] = confirmed();
    record["counters"] = before_.json("before");
    if (after_) {
      const Json after = after_->json("after");
      for (std::size_t i = 0; i < after.size(); ++i) record["counters"][i].update(after[i]);
    }
    record["policy_version"] = policy_->version();
    return record;
  }

 private:
  struct Reading {
    std::optional<Units> meter;
    std::vector<detail::ConsumerCounters> standings;

    /// All that a credit, or a reset, lowers.
    Units level(bool for_reset) const {
      Units total = for_reset ? 0 : meter.value_or(0);
      for (const detail::ConsumerCounters& standing : standings) {
        const auto& bucket = standing.counters->allowance.bucket;
        if (for_reset && bucket) total += bucket->burst - standing.state.bucket.tokens;
        for (const QuotaState& quota : standing.state.quotas) total += quota.used;
      }
      return total;
    }

    /// Each counter, with what is used of it under `key`.
    Json json(const char* key) const {
      Json list = Json::array({{{"kind", "meter"}, {key, meter.value_or(0)}}});
      for (const detail::ConsumerCounters& standing : standings) {
        const auto& [rule, rule_key, allowance] = *standing.counters;
        for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
          const Quota& quota = allowance.quotas[q];
          list.push_back({{"kind", "quota"},
                          {"rule", rule},
                          {"limit", quota.limit},
                          {"limit_unit", to_string(quota.unit)},
                          {key, standing.state.quotas[q].used}});
          if (quota.scope == QuotaScope::account) list.back()["across_domains"] = true;
        }
        if (!allowance.bucket) continue;
        const Units burst = allowance.bucket->burst;
        list.push_back({{"kind", "bucket"},
                        {"rule", rule},
                        {"limit", burst},
                        {key, burst - standing.state.bucket.tokens}});
      }
      return list;
    }
  };

  void choose_rules() {
    const detail::Plan* plan =
        account_ != nullptr ? account_->plan : unlisted_plan(*policy_, command_.tier);
    std::vector<std::string> names;
    for (const Counters* counters : detail::counters_in(plan, domain_.name)) {
      names.push_back(counters->name);
      const bool matters = command_.reset || !counters->allowance.quotas.empty();
      if (command_.rule.empty() ? matters : counters->name == command_.rule) {
        rules_.push_back({id_, &domain_, counters});
      }
    }
    if (rules_.empty() && (command_.reset || !command_.rule.empty()) && names.empty()) {
      throw Failure("the consumer has no limits in this domain");
    }
    if (command_.rule.empty() ? rules_.size() > 1 && !command_.reset : rules_.empty()) {
      throw Failure(fmt::format("--rule must be one of {}",
                                printable(fmt::format("{}", fmt::join(names, ", ")))),
                    Exit::bad_usage);
    }
  }

  /// Comes after any refund that this thread has sent, which a report may overtake.
  absl::Status read_counters(std::vector<detail::ConsumerCounters>& standings) const {
    if (standings.empty()) return detail::probe_store(store_, policy_, now_);
    return detail::read_standings(store_, policy_, now_, standings);
  }

  Reading read() const {
    Reading reading = {std::nullopt, rules_};
    const absl::Status status = read_counters(reading.standings);
    for (const Usage& meter : read_meters(store_, month_)) {
      if (meter.consumer == id_ && meter.domain == domain_.name) reading.meter = meter.used;
    }
    require(status);  // Last, since reading the meters fails with a better message.
    return reading;
  }

  /// With no quota to change, counters that limit nothing carry the change to the meter.
  detail::ConsumerCounters only_rule() const {
    static const Counters kNone = {};
    return before_.standings.empty() ? detail::ConsumerCounters{id_, &domain_, &kNone}
                                     : before_.standings[0];
  }

  Charge charge_on(const detail::ConsumerCounters& standing) const {
    Charge charge = detail::reading_of(standing, policy_, now_);
    charge.meter = month_;
    return charge;
  }

  void give_back(const detail::ConsumerCounters& standing, const Refund& refund) {
    Charge charge = charge_on(standing);
    charge.intent = Intent::spend;
    Receipt receipt(ChargeStatus::charged);
    receipt.states.push_back(standing.state);
    store_.refund(charge, receipt, refund);
  }

  void debit() {
    Charge charge = charge_on(only_rule());
    charge.intent = Intent::record;
    charge.price.quota = command_.debit;
    const ChargeStatus status = store_.charge(charge).status;
    if (status == ChargeStatus::unavailable) {
      throw Failure("the store is down or full; nothing was changed");
    }
    debited_ = status == ChargeStatus::charged;
  }

  const AdjustCommand& command_;
  const std::shared_ptr<const Policy> policy_;
  CounterStore& store_;
  const Instant now_ = SystemClock().now();
  const detail::ResolvedDomain& domain_;
  const detail::Account* account_;
  const std::string id_;
  Month month_;
  std::vector<detail::ConsumerCounters> rules_;
  Reading before_;
  std::optional<Reading> after_;
  bool debited_ = false;
};

void print_adjustment(const Json& record) {
  Table table(1);
  table.add({"counter", "used before", "used now"});
  for (const Json& counter : record["counters"]) {
    const std::string kind = counter["kind"];
    const std::string name =
        kind == "meter" ? "bill of " + record["period"].get<std::string>()
                        : counter.value("rule", "") + ' ' + counter.value("limit_unit", kind);
    table.add({name + (counter.contains("across_domains") ? ", all domains" : ""),
               counter["before"].dump(),
               counter.contains("after") ? counter["after"].dump() : "?"});
  }
  table.print();
}

}  // namespace

Exit run(const AdjustCommand& command) {
  if (command.credit == 0 && command.debit == 0 && !command.reset) {
    throw Failure("give --credit, --debit or --reset", Exit::bad_usage);
  }
  if (detail::trim(command.reason).empty()) throw Failure("--reason is empty", Exit::bad_usage);
  const std::shared_ptr<const Policy> policy = open_policy(command.policy);
  const std::shared_ptr<CounterStore> store = required(open_live_store(command.store));
  Adjustment adjustment(command, policy, *store);

  // What cannot be recorded is not done.
  const detail::AuditFolder audit = required(detail::AuditFolder::open(command.audit));
  const auto file = detail::AuditFolder::partition_of(adjustment.consumer_id()) /
                    detail::AuditFolder::day_file(adjustment.time());
  require(audit.keep_policy(*policy));
  require(audit.append(file, ""));

  adjustment.apply();
  const Json record = adjustment.record();
  const absl::Status recorded = audit.append(file, detail::audit_line(record), /*durable=*/true);
  command.json || !recorded.ok() ? print_json(record) : print_adjustment(record);
  if (!recorded.ok()) tell("the change was made but not recorded: keep the line above");
  require(recorded);
  if (adjustment.confirmed()) return Exit::success;
  throw Failure(
      "the change was sent, but the store does not show it; see `tilegate usage` before repeating "
      "it");
}

}  // namespace tilegate::cli
