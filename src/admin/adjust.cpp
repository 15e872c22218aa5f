#include "admin/adjust.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/error.hpp"
#include "admin/json.hpp"
#include "admin/live_store.hpp"
#include "admin/lookup.hpp"
#include "admin/periods.hpp"
#include "admin/text.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_record.hpp"
#include "observe/consumer_counters.hpp"
#include "store/credit.hpp"
#include "store/history/history_store.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::admin {

namespace {

void check_options(const AdjustOptions& options) {
  if (detail::trim(options.reason).empty()) throw invalid_option("reason is empty");
  if (options.action == Action::reset) {
    if (options.period) throw invalid_option("period cannot be given for a reset");
  } else if (options.units < 1 || options.units > kMaxUnits) {
    throw invalid_option("units must be from 1 to 10^15");
  }
}

/// One change to one consumer's counters in one domain.
class CounterChange {
 public:
  CounterChange(const AdjustOptions& options, std::shared_ptr<const Policy> policy,
                CounterStore& store, Instant now)
      : options_(options),
        policy_(std::move(policy)),
        store_(store),
        now_(now),
        domain_(choose_domain(*policy_, options.domain)),
        account_(find_account(*policy_, options.consumer)),
        id_(account_ != nullptr ? account_->id() : options.consumer),
        month_(metered_month(options.period, policy_->calendar(), now.unix_seconds())) {
    const Month present = billing_month(*policy_, account_, now.unix_seconds());
    if (!options.period) month_ = present;
    if (month_.index > present.index) {
      throw Error(month_text(month_) + " has not begun for this consumer; see its billing_day");
    }
    if (month_ == present) choose_rules();
    before_ = read();
    if (account_ == nullptr && !before_.meter) {
      throw Error(absl::NotFoundError(
          fmt::format("the policy does not list '{}', and it has no meter in {} for {}", id_,
                      domain_.name, month_text(month_))));
    }
    // The bill would stop at 0, but a quota with a longer period or more domains would not.
    const Units bill = before_.meter.value_or(0);
    if (options.action == Action::credit && options.units > bill) {
      throw Error(absl::OutOfRangeError(
          fmt::format("a credit of {} is more than the bill of {} in {} for {}; credit each domain "
                      "and month by itself",
                      options.units, bill, domain_.name, month_text(month_))));
    }
  }

  const std::string& consumer_id() const { return id_; }

  /// Throws only if it is certain that nothing was changed.
  void apply() {
    if (resets_) {
      // More than any counter holds, or any bucket lacks.
      for (const auto& rule : before_.rules) credit(rule, {now_, kMaxTotal, kMaxTotal, 0});
    } else if (options_.action == Action::credit) {
      credit(only_rule(), {now_, 0, options_.units, options_.units});
    } else {
      debit();
    }
    try {
      after_ = read();
    } catch (const Error&) {
      after_.reset();
    }
  }

  /// Whether the store shows the change. Requests may move the counters too, but only upwards.
  bool confirmed() const {
    if (options_.action == Action::debit) return debited_;
    if (!after_) return false;
    const Units before = before_.level(resets_);
    return before == 0 || after_->level(resets_) < before;
  }

  /// Gives the change a row in the usage history. If that fails, it shows as unexplained.
  void add_to_history() const {
    if (resets_ || !store_.history_store() || !confirmed()) return;
    // A row belongs to a day of its period, also if it is made later.
    const UnixSeconds time =
        std::min(now_.unix_seconds(), billing_period(*policy_, account_, month_).end - 1);
    const Units units = options_.action == Action::credit ? -options_.units : options_.units;
    std::vector<detail::HistoryEntry> entries = {{month_,
                                                  id_,
                                                  day_at(*policy_, time),
                                                  std::string(domain_.name),
                                                  "",
                                                  std::string(detail::kAdjustment),
                                                  "",
                                                  true,
                                                  {0, 0, units}}};
    store_.history_store()->add(entries).IgnoreError();
  }

  Json record() const {
    Json record = detail::audit_record("adjustment", now_.wall);
    record["action"] = resets_ ? "reset" : options_.action == Action::credit ? "credit" : "debit";
    if (!resets_) record["units"] = options_.units;
    record["reason"] = options_.reason;
    record["by"] = options_.by;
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
    std::vector<detail::ConsumerCounters> rules;

    /// The sum of the counters that a credit or a reset lowers.
    Units level(bool for_reset) const {
      Units total = for_reset ? 0 : meter.value_or(0);
      for (const detail::ConsumerCounters& each : rules) {
        const auto& bucket = each.counters->allowance.bucket;
        if (for_reset && bucket) total += bucket->burst - each.state.bucket.tokens;
        for (const QuotaState& quota : each.state.quotas) total += quota.used;
      }
      return total;
    }

    /// Each counter, with what is used of it under `key`.
    Json json(const char* key) const {
      Json list = Json::array({{{"kind", "meter"}, {key, meter.value_or(0)}}});
      for (const detail::ConsumerCounters& each : rules) {
        const auto& [rule, rule_key, allowance] = *each.counters;
        for (std::size_t q = 0; q < allowance.quotas.size(); ++q) {
          const Quota& quota = allowance.quotas[q];
          list.push_back({{"kind", "quota"},
                          {"rule", rule},
                          {"limit", quota.limit},
                          {"limit_unit", to_string(quota.unit)},
                          {key, each.state.quotas[q].used}});
          if (quota.scope == QuotaScope::account) list.back()["across_domains"] = true;
        }
        if (!allowance.bucket) continue;
        const Units burst = allowance.bucket->burst;
        list.push_back({{"kind", "bucket"},
                        {"rule", rule},
                        {"limit", burst},
                        {key, burst - each.state.bucket.tokens}});
      }
      return list;
    }
  };

  void choose_rules() {
    const detail::Plan* plan =
        account_ != nullptr ? account_->plan : unlisted_plan(*policy_, options_.tier);
    const detail::AccountTerms& terms = policy_->compiled().terms_of(id_);
    std::vector<std::string> names;
    for (const Counters* counters : detail::counters_in(plan, domain_.name)) {
      names.push_back(counters->name);
      const bool matters = resets_ || !counters->allowance.quotas.empty();
      if (options_.rule.empty() ? matters : counters->name == options_.rule) {
        rules_.push_back(
            {id_, &domain_, &terms.in_force(*counters, domain_.name, now_.unix_seconds())});
      }
    }
    if (resets_ && options_.rule.empty() && account_ != nullptr) add_rules_of_keys();
    if (rules_.empty() && (resets_ || !options_.rule.empty()) && names.empty()) {
      throw Error("the consumer has no limits in this domain");
    }
    if (options_.rule.empty() ? rules_.size() > 1 && !resets_ : rules_.empty()) {
      throw invalid_option(fmt::format("rule must be one of {}", fmt::join(names, ", ")));
    }
  }

  /// Otherwise a key that has used up its own limits would still be refused after a reset.
  void add_rules_of_keys() {
    for (const ApiKey& key : account_->consumer->keys) {
      for (const Counters* counters : detail::counters_of_key(*policy_, key, domain_.name)) {
        rules_.push_back({id_, &domain_, counters});
      }
    }
  }

  Reading read() const {
    Reading reading = {std::nullopt, rules_};
    // A store answers a read after this thread's credits, but may report its meters before them.
    const absl::Status status = rules_.empty()
                                    ? detail::probe_store(store_, policy_, now_)
                                    : detail::read_counters(store_, policy_, now_, reading.rules);
    for (const Usage& meter : read_meters(store_, month_, id_)) {
      if (meter.consumer == id_ && meter.domain == domain_.name) reading.meter = meter.used;
    }
    require(status);  // Last, since reading the meters fails with a better message.
    return reading;
  }

  /// If there is no quota to change, unlimited counters are used, so that only the meter changes.
  detail::ConsumerCounters only_rule() const {
    static const Counters kNone = {};
    return before_.rules.empty() ? detail::ConsumerCounters{id_, &domain_, &kNone}
                                 : before_.rules[0];
  }

  Charge charge_on(const detail::ConsumerCounters& rule) const {
    Charge charge = detail::read_only_charge(rule, policy_, now_);
    charge.intent = Intent::record;
    charge.meter = month_;
    return charge;
  }

  void credit(const detail::ConsumerCounters& rule, const Refund& amounts) {
    Charge target = charge_on(rule);
    // A server whose clock is ahead may have begun the next period already.
    for (std::size_t q = 0; q < rule.state.quotas.size(); ++q) {
      target.claims[0].period_ends[q] = rule.state.quotas[q].period_end;
    }
    detail::credit_counters(store_, target, amounts);
  }

  void debit() {
    Charge charge = charge_on(only_rule());
    charge.price.quota = options_.units;
    const ChargeStatus status = store_.charge(charge).status;
    if (status == ChargeStatus::unavailable) {
      throw Error(absl::UnavailableError("the store is down or full; nothing was changed"));
    }
    debited_ = status == ChargeStatus::charged;
  }

  const AdjustOptions& options_;
  const bool resets_ = options_.action == Action::reset;
  const std::shared_ptr<const Policy> policy_;
  CounterStore& store_;
  const Instant now_;
  const detail::ResolvedDomain& domain_;
  const detail::Account* account_;
  const std::string id_;
  Month month_;
  std::vector<detail::ConsumerCounters> rules_;
  Reading before_;
  std::optional<Reading> after_;
  bool debited_ = false;
};

}  // namespace

Adjustment adjust(const std::shared_ptr<const Policy>& policy, CounterStore& store,
                  const AdjustOptions& options, Instant now) {
  check_options(options);
  CounterChange change(options, policy, store, now);

  // Try the audit trail first, so that no change is made that cannot be recorded.
  const detail::AuditFolder audit = required(detail::AuditFolder::open(options.audit));
  const auto file = detail::AuditFolder::partition_of(change.consumer_id()) /
                    detail::AuditFolder::day_file(now.wall);
  require(audit.keep_policy(*policy));
  require(audit.append(file, ""));

  change.apply();
  const Json record = change.record();
  const absl::Status recorded = audit.append(file, detail::audit_line(record), /*durable=*/true);
  change.add_to_history();
  return {record, change.confirmed(), recorded};
}

}  // namespace tilegate::admin
