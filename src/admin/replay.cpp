#include "admin/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "admin/describe.hpp"
#include "admin/lookup.hpp"
#include "admin/recorded_policy.hpp"
#include "admin/text.hpp"
#include "observe/audit_record.hpp"
#include "observe/record_numbers.hpp"
#include "observe/request_json.hpp"
#include "policy/write.hpp"
#include "tilegate/gate.hpp"

namespace tilegate::admin {
namespace {

/// Holds the balances of one record, and applies the limits' own arithmetic to them.
class RecordedStore final : public CounterStore {
 public:
  explicit RecordedStore(const Json& record)
      : degraded_(record.value("degraded", false)),
        wait_(detail::whole_number(record, "store_wait_us")) {
    std::size_t claim = 0;
    Json scope = "consumer";
    for (const Json& balance : record.at("balances")) {
      RecordedBalance& recorded = balances_.emplace_back();
      // Each claim that has limits has balances, and they are in the claims' order.
      if (balance.at("scope") != scope) ++claim;
      scope = balance.at("scope");
      recorded.claim = claim;
      recorded.unit = balance.value("limit_unit", "");
      recorded.across_domains = balance.value("across_domains", false);
      const Units used = bounded(balance.at("used"));
      if (balance.at("kind") == "bucket") {
        recorded.bucket = {bounded(balance.at("limit")) - used,
                           bounded(balance.at("fraction").at(0)),
                           static_cast<std::int32_t>(detail::whole_number(balance, "ahead_us"))};
      } else {
        recorded.quota = {used, parse_time(balance.value("resets_at", "")).value_or(0) / kSecond};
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
      // Without `max_wait`, since the record does not say whether its store could reserve.
      if (!fits(charge.claims[i].allowance(), receipt.states[i], charge.price)) {
        receipt.status = ChargeStatus::refused;
      }
    }
    return receipt;
  }

  std::size_t max_claims() const noexcept override { return kMaxClaims; }

  void refund(const Charge& /*charge*/, const Receipt& /*receipt*/,
              const Refund& /*refund*/) noexcept override {}

 private:
  struct RecordedBalance {
    std::size_t claim = 0;
    std::string unit;  // Empty for a bucket.
    bool across_domains = false;
    BucketState bucket;
    QuotaState quota;
  };

  static Units bounded(const Json& amount) {
    return std::clamp<Units>(detail::whole_number(amount), 0, kMaxTotal);
  }

  const RecordedBalance* find(std::size_t claim, std::string_view unit, bool across_domains) const {
    for (const RecordedBalance& recorded : balances_) {
      if (recorded.claim == claim && recorded.unit == unit &&
          recorded.across_domains == across_domains)
        return &recorded;
    }
    return nullptr;
  }

  /// A counter that the record lacks is unspent.
  AllowanceState state_of(std::size_t index, const Charge& charge) const {
    const Claim& claim = charge.claims[index];
    AllowanceState state;
    if (const auto& bucket = claim.allowance().bucket) {
      const RecordedBalance* recorded = find(index, "", false);
      state.bucket = recorded != nullptr ? recorded->bucket : full_bucket(*bucket, 0);
      state.bucket.updated += charge.now.monotonic;
    }
    for (std::size_t q = 0; q < claim.period_ends.size(); ++q) {
      const Quota& quota = claim.allowance().quotas[q];
      const RecordedBalance* recorded =
          find(index, to_string(quota.unit), quota.scope == QuotaScope::account);
      state.quotas.push_back(recorded != nullptr ? recorded->quota
                                                 : QuotaState{0, claim.period_ends[q]});
    }
    return state;
  }

  bool degraded_;
  Micros wait_;
  std::vector<RecordedBalance> balances_;
};

/// Empty if it can be decided again.
std::string_view why_undecidable(const Json& record) {
  const Json& outcome = record.at("outcome");
  if (outcome == "overloaded") return "it depends on the other requests in its pool";
  const bool needs_url = outcome == "no_route" || outcome == "bad_request" ||
                         (outcome == "unauthenticated" && !record.contains("consumer"));
  return needs_url ? "it rests on the URL or a credential, and neither is kept" : "";
}

Decision decide_again(const FoundRefusal& found, const std::shared_ptr<const Policy>& policy) {
  const Json& record = found.record;
  const std::string consumer = record.value("consumer", "");
  const std::string tier = record.contains("tier_from_host") ? record.value("tier", "") : "";
  const MapRequest request =
      record.contains("request") ? detail::request_from_json(record["request"]) : MapRequest();

  const std::string origin = record.value("origin", "");
  const std::string user_agent = record.value("user_agent", "");
  const Caller caller = {
      consumer, Address::parse(record.value("address", "")), tier, {}, {}, origin, user_agent};
  detail::Inquiry inquiry = {caller};
  if (record.contains("key")) {
    const detail::KeyHolder holder = find_key(*policy, consumer, record.value("key", ""));
    inquiry.key_holder = holder.account;
    inquiry.key = holder.key;
  }
  inquiry.domain = policy->compiled().find_domain(record.value("domain", ""));
  inquiry.request = &request;
  inquiry.channel = find_channel(*policy, record.value("channel", ""));
  const Gate gate(policy, std::make_shared<RecordedStore>(record),
                  {std::make_shared<FakeClock>(found.time)});
  const Micros max_wait = detail::whole_number(record, "max_wait_us");
  return gate.core().decide_again(gate.core().snapshot(), inquiry,
                                  std::clamp<Micros>(max_wait, 0, kLongestWait));
}

Price price_in(const Json& record) {
  return {detail::whole_number(record.at("bucket_cost")), detail::whole_number(record.at("cost"))};
}

std::string shortage_text(const Balance& balance, Price price) {
  if (balance.kind == LimitKind::quota) {
    return fmt::format("The request cost {}, and {} had {} left until {}.", price.quota,
                       balance_name(balance), balance.remaining,
                       detail::utc_text(balance.resets_at));
  }
  const Units held = balance.limit - balance.used;
  const std::string content = held < 0 ? fmt::format("was {} in debt for earlier requests", -held)
                                       : fmt::format("held {} of {}", held, balance.limit);
  return fmt::format("The request cost {}, and {} {}; at {} it had enough {} s later.",
                     price.bucket, balance_name(balance), content,
                     policy_file::rate_text(balance.bucket->rate),
                     seconds_rounded_up(balance.wait));
}

std::string summary_text(const Json& record) {
  return fmt::format(
      "It was refused at least {} until {}. So many requests were refused then that these were "
      "only counted.",
      counted(detail::refusal_count(record), "time"), record.value("until", ""));
}

std::vector<std::string> explanation(const Json& record, const Decision& decision) {
  if (decision.reason().empty()) return {"Nothing stood against it."};
  std::vector<std::string> sentences = {std::string(decision.reason())};
  const Price price = decision.price();
  if (const auto ceiling = decision.ceiling()) {
    sentences.push_back(fmt::format("The request cost {}, and the most allowed was {}.",
                                    std::max(price.bucket, price.quota), *ceiling));
    return sentences;
  }
  if (decision.reason() == detail::kWrongOrigin) {
    sentences.push_back(fmt::format("The origin was {}.", record.value("origin", "not given")));
  }
  const detail::DecisionState& state = decision.internals().state;
  if (state.reason == detail::kKeyExpired || state.reason == detail::kAccessExpired) {
    const UnixSeconds expiry =
        state.scope == Scope::key ? state.key->expires : state.account_terms->expires;
    sentences.push_back(fmt::format("It was valid until {}.", detail::utc_text(expiry)));
  }
  for (const Balance& balance : decision.balances()) {
    // A bucket that the request would have waited for is no cause, if something else is.
    const bool is_bearable = balance.kind == LimitKind::bucket &&
                             balance.wait <= state.charge.max_wait &&
                             decision.wait() > state.charge.max_wait;
    if (balance.wait > 0 && !is_bearable) sentences.push_back(shortage_text(balance, price));
  }
  if (decision.outcome() == Outcome::rate_limited && state.charge.max_wait > 0) {
    sentences.push_back(fmt::format("The request could wait at most {} for a bucket.",
                                    policy_file::duration_text(state.charge.max_wait)));
  }
  if (decision.degraded() && decision.outcome() != Outcome::store_unavailable) {
    sentences.emplace_back("The store was down, so these were the host's own counters.");
  }
  if (record.contains("overflowed")) {
    sentences.emplace_back(
        "The store had no room for more anonymous callers, so they shared counters.");
  }
  return sentences;
}

}  // namespace

/// Stands in for a host's own cost model, and for a request that was too large to record.
struct Replayer::RecordedPrice final : CostModel {
  Estimate estimate(const MapRequest& /*request*/) const noexcept override {
    return {price, missing_fact};
  }

  Price price;
  std::string missing_fact;
};

Replayer::Replayer(std::filesystem::path audit_folder)
    : folder_(std::move(audit_folder)), recorded_price_(std::make_shared<RecordedPrice>()) {}

std::shared_ptr<const Policy> Replayer::with_recorded_facts(const Policy& policy,
                                                            const Json& record) {
  PolicyDefinition definition = policy.definition();
  const auto fill_in = [&](DomainSettings& settings) {
    if (!record.contains("request")) settings.cost_model = recorded_price_;
    // The session id decided whether limits were enforced, and the record does not keep it.
    if (record.contains("by_session"))
      settings.enforce_percent = record.value("enforced", true) ? 100 : 0;
  };
  fill_in(definition.defaults);
  for (Domain& domain : definition.domains) fill_in(domain.settings);
  return required(Policy::build(std::move(definition)));
}

Replay Replayer::replay(const FoundRefusal& found) try {
  const Json& record = found.record;
  Replay result;
  result.not_decided_because = found.is_summary() ? "neither the requests nor the balances are kept"
                                                  : why_undecidable(record);
  if (!result.not_decided_because.empty()) {
    result.explanation = {found.is_summary() ? summary_text(record) : record.value("reason", "")};
    return result;
  }
  const std::string version = record.at("policy_version");
  std::shared_ptr<const Policy>& loaded = policies_[version];
  if (!loaded) loaded = load_recorded_policy(folder_, version, recorded_price_);
  std::shared_ptr<const Policy> policy = loaded;
  if (!record.contains("request") || record.contains("by_session")) {
    policy = with_recorded_facts(*policy, record);
  }
  const bool had_no_price = record.at("outcome") == "too_expensive" && !record.contains("ceiling");
  recorded_price_->price = price_in(record);
  recorded_price_->missing_fact = had_no_price ? record.value("reason", "") : "";

  const Decision& decision = result.decision.emplace(decide_again(found, policy));
  result.explanation = explanation(record, decision);
  result.agrees =
      record.at("outcome") == to_string(decision.unenforced().value_or(decision.outcome())) &&
      record.at("enforced") == !decision.allowed() && price_in(record) == decision.price() &&
      record.value("rule", "") == decision.rule() &&
      detail::whole_number(record, "retry_after") == decision.retry_after().value_or(0);
  const Decision::Internals inner = decision.internals();
  result.priced_again = !inner.domain.pricings.empty() &&
                        inner.domain.pricing(inner.plan).basis != detail::PricingBasis::custom;
  if (inner.grant != nullptr) {
    result.tier = source_text(decision);
    result.limits = limit_lines(inner.grant->counters.allowance, inner.grant->disallowed);
  }
  return result;
} catch (const Json::exception& error) {
  throw malformed_record(found, error);
}

Error malformed_record(const FoundRefusal& found, const Json::exception& cause) {
  return Error(
      fmt::format("the record at {}, or its policy, is malformed: {}", found.place, cause.what()));
}

}  // namespace tilegate::admin
