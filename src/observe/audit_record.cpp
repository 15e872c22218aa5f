#include "observe/audit_record.hpp"

#include <absl/time/time.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "observe/audit_queue.hpp"
#include "observe/audit_summary.hpp"
#include "observe/request_json.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::detail {
namespace {

using Record = nlohmann::ordered_json;

void put_text(Record& record, const char* key, std::string_view text) {
  if (!text.empty()) record[key] = text;
}

Record balance_json(const Balance& balance, const Decision& decision) {
  Record entry = {{"scope", to_string(balance.scope)},
                  {"kind", balance.kind == LimitKind::bucket ? "bucket" : "quota"},
                  {"limit", balance.limit},
                  {"used", balance.used},
                  {"remaining", balance.remaining}};
  if (balance.kind == LimitKind::quota) {
    entry["limit_unit"] = to_string(balance.quota->unit);
    if (balance.quota->scope == QuotaScope::account) entry["across_domains"] = true;
    entry["resets_at"] = utc_text(balance.resets_at);
    return entry;
  }
  const DecisionState& inner = decision.internals().state;
  const BucketState& state = inner.receipt.states[inner.claim_of(balance.scope)].bucket;
  entry["fraction"] = {state.fraction, balance.bucket->rate.period()};
  const Micros ahead = state.updated - inner.charge.now.monotonic;
  if (ahead != 0) entry["ahead_us"] = ahead;
  return entry;
}

/// A name that the policy refused is left out, for people type passwords and keys there too.
void put_caller(Record& record, const Decision& decision, const Caller& caller) {
  put_text(record, "consumer", decision.consumer());
  if (decision.consumer_id() != decision.consumer()) record["consumer_id"] = decision.consumer_id();
  put_text(record, "key", decision.key());
  if (decision.internals().grant != nullptr || !decision.key().empty()) {
    put_text(record, "origin", origin_text(caller.origin));
    put_text(record, "user_agent", caller.user_agent);
  }
  if (caller.address) record["address"] = caller.address->to_string();
  if (decision.consumer().empty() && !caller.session.empty()) record["by_session"] = true;
  put_text(record, "tier", decision.tier());
  if (decision.internals().source == PlanSource::host_tier) record["tier_from_host"] = true;
}

void put_limits(Record& record, const Decision& decision) {
  put_text(record, "rule", decision.rule());
  record["scope"] = to_string(decision.scope());
  record["cost"] = decision.price().quota;
  record["bucket_cost"] = decision.price().bucket;
  if (const auto seconds = decision.retry_after()) record["retry_after"] = *seconds;
  if (const auto ceiling = decision.ceiling()) record["ceiling"] = *ceiling;
  if (decision.degraded()) record["degraded"] = true;
  if (decision.outcome() == Outcome::overloaded) record["pool"] = decision.pool();
  if (const Micros most = decision.internals().charge.max_wait) record["max_wait_us"] = most;
  if (decision.waited() > 0) record["waited_us"] = decision.waited();
  const Receipt& receipt = decision.internals().receipt;
  if (receipt.overflowed) record["overflowed"] = true;
  if (receipt.retry_after > 0) record["store_wait_us"] = receipt.retry_after;
  Record& balances = record["balances"] = Record::array();
  for (const Balance& balance : decision.balances()) {
    balances.push_back(balance_json(balance, decision));
  }
}

}  // namespace

std::string audit_time(Micros time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixMicros(time), absl::UTCTimeZone());
}

std::string utc_text(UnixSeconds time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(time), absl::UTCTimeZone());
}

Record audit_record(std::string_view event, Micros time) {
  return {{"format", kAuditFormat}, {"time", audit_time(time)}, {"event", event}};
}

std::string audit_line(const Record& record) {
  return record.dump(-1, ' ', false, Record::error_handler_t::replace) + '\n';
}

std::string refusal_line(const AuditedRefusal& refusal) {
  const Decision& decision = refusal.decision;
  Record record = audit_record("refusal", decision.time());
  record["outcome"] = to_string(decision.unenforced().value_or(decision.outcome()));
  record["enforced"] = !decision.allowed();
  record["reason"] = decision.reason();
  put_caller(record, decision, refusal.call.caller());
  put_text(record, "domain", decision.domain());
  put_text(record, "channel", decision.channel());
  put_limits(record, decision);
  // Only of a known caller: a stranger gets no text of its own onto the disk.
  if (refusal.call.request() != nullptr && decision.internals().grant != nullptr) {
    record["request"] = request_json(*refusal.call.request());
  }
  const std::string_view traceparent = valid_traceparent(refusal.call.caller().traceparent);
  put_text(record, "traceparent", absl::AsciiStrToLower(to_absl(traceparent)));
  record["policy_version"] = decision.policy().version();
  record["count"] = refusal.count;
  if (refusal.count > 1) record["until"] = audit_time(refusal.until);
  for (const AuditedRefusal::TraceId& id : refusal.trace_ids) {
    record["folded_trace_ids"].push_back(absl::AsciiStrToLower({id.data(), id.size()}));
  }
  return audit_line(record);
}

std::string summary_line(const SummaryKey& key, const RefusalSummary& summary,
                         std::size_t room_for_names) {
  Record record = audit_record("refusal", summary.time());
  record["outcome"] = to_string(key.outcome);
  record["enforced"] = key.enforced;
  record["summary"] = true;
  record["count"] = summary.count();
  record["until"] = audit_time(summary.until());
  if (summary.anonymous() > 0) record["anonymous"] = summary.anonymous();
  Record& named = record["consumers"] = Record::array();
  for (const RefusalSummary::Consumer& consumer : summary.consumers()) {
    Record entry = {{"consumer", consumer.name}};
    if (consumer.id != consumer.name) entry["consumer_id"] = consumer.id;
    entry["refusals"] = consumer.refusals;
    const std::size_t size = audit_line(entry).size();
    if (size > room_for_names) break;
    room_for_names -= size;
    named.push_back(std::move(entry));
  }
  return audit_line(record);
}

std::string policy_line(Micros time, std::string_view version, std::string_view previous) {
  Record record = audit_record("policy", time);
  record["policy_version"] = version;
  put_text(record, "previous_version", previous);
  return audit_line(record);
}

std::string reload_failure_line(Micros time, std::string_view errors) {
  constexpr std::size_t kLongest = 4096;
  Record record = audit_record("reload_failure", time);
  record["errors"] = errors.substr(0, kLongest);
  return audit_line(record);
}

std::string loss_line(Micros time, std::uint64_t count, std::string_view cause) {
  Record record = audit_record("loss", time);
  record["count"] = count;
  record["cause"] = cause;
  return audit_line(record);
}

}  // namespace tilegate::detail
