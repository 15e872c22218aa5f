#include "cli/retrial.hpp"

#include <fmt/format.h>

#include <utility>

#include "cli/live_store.hpp"
#include "cli/traffic/trace.hpp"
#include "observe/audit_folder.hpp"
#include "observe/request_json.hpp"
#include "policy/files.hpp"
#include "policy/write.hpp"
#include "tilegate/gate.hpp"

namespace tilegate::cli {
namespace {

/// Holds the balances of one record, and applies the limits' own arithmetic to them.
class RecordedStore final : public CounterStore {
 public:
  explicit RecordedStore(const Json& record)
      : degraded_(record.value("degraded", false)),
        wait_(record.value("store_wait_us", Micros{0})) {
    for (const Json& balance : record.at("balances")) {
      Kept& kept = balances_.emplace_back();
      kept.claim = balance.at("scope") == "consumer" ? 0 : 1;
      kept.unit = balance.value("limit_unit", "");
      kept.across_domains = balance.value("across_domains", false);
      const Units used = bounded(balance.at("used"));
      if (balance.at("kind") == "bucket") {
        kept.bucket = {bounded(balance.at("limit")) - used, bounded(balance.at("fraction").at(0)),
                       balance.value("ahead_us", std::int32_t{0})};
      } else {
        kept.quota = {used, parse_time(balance.value("resets_at", "")).value_or(0) / kSecond};
      }
    }
  }

  Receipt charge(const Charge& charge) noexcept override {
    if (degraded_ && balances_.empty()) return Receipt(ChargeStatus::unavailable);
    Receipt receipt(wait_ > 0 ? ChargeStatus::refused : ChargeStatus::charged);
    receipt.degraded = degraded_;
    receipt.retry_after = wait_;
    for (std::size_t i = 0; i < charge.claims.size(); ++i) {
      receipt.states.push_back(state_of(i, charge));
      if (!fits(charge.claims[i].allowance(), receipt.states[i], charge.price)) {
        receipt.status = ChargeStatus::refused;
      }
    }
    return receipt;
  }

  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {}

 private:
  struct Kept {
    std::size_t claim = 0;
    std::string unit;  // Empty for a bucket.
    bool across_domains = false;
    BucketState bucket;
    QuotaState quota;
  };

  static Units bounded(const Json& amount) {
    return std::clamp<Units>(amount.get<Units>(), 0, kMaxTotal);
  }

  const Kept* find(std::size_t claim, std::string_view unit, bool across_domains) const {
    for (const Kept& kept : balances_) {
      if (kept.claim == claim && kept.unit == unit && kept.across_domains == across_domains)
        return &kept;
    }
    return nullptr;
  }

  /// A counter that the record lacks is unspent.
  AllowanceState state_of(std::size_t index, const Charge& charge) const {
    const Claim& claim = charge.claims[index];
    AllowanceState state;
    if (const auto& bucket = claim.allowance().bucket) {
      const Kept* kept = find(index, "", false);
      state.bucket = kept != nullptr ? kept->bucket : full_bucket(*bucket, 0);
      state.bucket.updated += charge.now.monotonic;
    }
    for (std::size_t q = 0; q < claim.period_ends.size(); ++q) {
      const Quota& quota = claim.allowance().quotas[q];
      const Kept* kept = find(index, to_string(quota.unit), quota.scope == QuotaScope::account);
      state.quotas.push_back(kept != nullptr ? kept->quota : QuotaState{0, claim.period_ends[q]});
    }
    return state;
  }

  bool degraded_;
  Micros wait_;
  std::vector<Kept> balances_;
};

bool rests_on_what_is_not_kept(const Json& record) {
  const Json& outcome = record.at("outcome");
  return outcome == "no_route" || outcome == "bad_request" ||
         (outcome == "unauthenticated" && !record.contains("consumer"));
}

Decision decide_again(const FoundRefusal& found, const std::shared_ptr<const Policy>& policy) {
  const Json& record = found.record;
  const std::string consumer = record.value("consumer", "");
  const std::string tier = record.contains("tier_from_host") ? record.value("tier", "") : "";
  const MapRequest request =
      record.contains("request") ? detail::request_from_json(record["request"]) : MapRequest();

  const Caller caller = {consumer, Address::parse(record.value("address", "")), tier};
  detail::Inquiry inquiry = {caller};
  inquiry.domain = policy->compiled().find_domain(record.value("domain", ""));
  inquiry.request = &request;
  for (const detail::ResolvedChannel& channel : policy->compiled().channels) {
    if (channel.definition->name == record.value("channel", "")) inquiry.channel = &channel;
  }
  const Gate gate(policy, std::make_shared<RecordedStore>(record),
                  {std::make_shared<FakeClock>(found.time)});
  return gate.core().decide(gate.core().snapshot(), inquiry);
}

Price price_in(const Json& record) {
  return {record.at("bucket_cost").get<Units>(), record.at("cost").get<Units>()};
}

}  // namespace

/// Stands in for a host's own cost model, and for a request that was too large to record.
class Retrier::RecordedPrice final : public CostModel {
 public:
  Estimate estimate(const MapRequest& /*request*/) const noexcept override {
    return {price, missing_fact};
  }

  Price price;
  std::string missing_fact;
};

Retrier::Retrier(std::filesystem::path audit_folder)
    : folder_(std::move(audit_folder)), recorded_price_(std::make_shared<RecordedPrice>()) {}

std::shared_ptr<const Policy> Retrier::policy_of(const std::string& version) {
  std::shared_ptr<const Policy>& policy = policies_[version];
  if (policy) return policy;
  if (version.find_first_not_of("0123456789abcdef") != version.npos) {
    throw Failure("the record's policy version is malformed");
  }
  LoadOptions options;
  options.text_name = folder_ / detail::AuditFolder::policy_file(version);
  const std::string text = Input(options.text_name).read_all(policy_file::kMaxPolicyBytes);
  const Json priced_by_host = Json::parse(text).value(policy_file::kPricedByHost, Json::array());
  options.amend = [&](PolicyDefinition& definition) {
    for (const Json& name : priced_by_host) {
      if (name.is_null()) definition.defaults.cost_model = recorded_price_;
      for (Domain& domain : definition.domains) {
        if (name == domain.name) domain.settings.cost_model = recorded_price_;
      }
    }
  };
  const std::shared_ptr<const Policy> loaded = required(parse_policy(text, options));
  if (loaded->version() != version) {
    throw Failure(fmt::format("{} has been altered: it is version {}", printable(options.text_name),
                              loaded->version()));
  }
  return policy = loaded;
}

std::shared_ptr<const Policy> Retrier::with_what_was_not_kept(const Policy& policy,
                                                              const Json& record) {
  PolicyDefinition definition = policy.definition();
  const auto fill_in = [&](DomainSettings& settings) {
    if (!record.contains("request")) settings.cost_model = recorded_price_;
    // A session's id places it in a rollout.
    if (record.contains("by_session"))
      settings.enforce_percent = record.value("enforced", true) ? 100 : 0;
  };
  fill_in(definition.defaults);
  for (Domain& domain : definition.domains) fill_in(domain.settings);
  return required(Policy::build(std::move(definition)));
}

Retrial Retrier::retry(const FoundRefusal& found) {
  const Json& record = found.record;
  if (rests_on_what_is_not_kept(record)) return {};
  std::shared_ptr<const Policy> policy = policy_of(record.at("policy_version"));
  if (!record.contains("request") || record.contains("by_session")) {
    policy = with_what_was_not_kept(*policy, record);
  }
  const bool had_no_price = record.at("outcome") == "too_expensive" && !record.contains("ceiling");
  recorded_price_->price = price_in(record);
  recorded_price_->missing_fact = had_no_price ? record.value("reason", "") : "";

  const Decision decision = decide_again(found, policy);
  const Decision::Internals inner = decision.internals();
  const bool agrees =
      record.at("outcome") == to_string(decision.unenforced().value_or(decision.outcome())) &&
      record.at("enforced") == !decision.allowed() && price_in(record) == decision.price() &&
      record.value("rule", "") == decision.rule() &&
      record.value("retry_after", std::int64_t{0}) == decision.retry_after().value_or(0);
  const bool is_priced = !inner.domain.pricings.empty() &&
                         inner.domain.pricing(inner.plan).basis != detail::PricingBasis::custom;
  return {decision, is_priced, agrees};
}

}  // namespace tilegate::cli
