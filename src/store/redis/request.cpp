#include "store/redis/request.hpp"

#include <absl/base/casts.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace tilegate::redis {
namespace {

// Numbers travel in little-endian order, most as doubles: Lua's own type, which holds all of ours
// exactly and costs it no parsing.
constexpr std::size_t kHeadSize = 12;  // What stands between a field's count and its counters.
constexpr std::size_t kCounterSize = 25;
constexpr std::size_t kPreambleSize = 3;  // An answer's code, and the size of its values.
constexpr char kBucketTag = 0;
constexpr std::array<QuotaScope, 2> kScopes = {QuotaScope::domain, QuotaScope::account};
constexpr std::array<std::string_view, 6> kOpcodeNames = {"spend",  "shadow", "read",
                                                          "record", "refund", "lease"};

char tag_of(const Quota& quota) { return static_cast<char>(1 + static_cast<int>(quota.unit)); }

template <std::size_t kSize>
void append_integer(std::string& out, std::uint64_t bits) {
  std::array<char, kSize> bytes{};
  for (std::size_t i = 0; i < kSize; ++i) bytes[i] = static_cast<char>(bits >> (8 * i));
  out.append(bytes.data(), kSize);
}

void append_numbers(std::string& out, std::initializer_list<std::int64_t> numbers) {
  for (const std::int64_t number : numbers) {
    append_integer<8>(out, absl::bit_cast<std::uint64_t>(static_cast<double>(number)));
  }
}

std::uint64_t to_integer(std::string_view bytes) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bits |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  }
  return bits;
}

/// The fast path spares Redis a copy: where it has charged, it answers with the bare value.
bool is_bare_value(std::string_view answer) { return static_cast<unsigned char>(answer[0]) < 'A'; }

std::size_t count_counters(const Allowance& allowance, QuotaScope scope) {
  std::size_t count = allowance.bucket && scope == QuotaScope::domain ? 1 : 0;
  for (const Quota& quota : allowance.quotas) count += quota.scope == scope ? 1 : 0;
  return count;
}

void append_limits(std::string& out, const Claim& claim, QuotaScope scope) {
  const Allowance& allowance = claim.allowance();
  append_integer<1>(out, count_counters(allowance, scope));
  if (const std::optional<Bucket>& bucket = allowance.bucket;
      bucket && scope == QuotaScope::domain) {
    out += kBucketTag;
    append_numbers(out,
                   {bucket->rate.units(), bucket->rate.period(), bucket->burst, bucket->overdraft});
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    const Quota& quota = allowance.quotas[i];
    if (quota.scope != scope) continue;
    out += tag_of(quota);
    append_numbers(out, {quota.limit});
    out += static_cast<char>(quota.on_exceed == OnExceed::refuse);
    append_numbers(out, {longest_period(quota.unit), claim.period_ends[i]});
  }
}

/// Those for which the claim has a field.
InlineList<QuotaScope, kScopes.size()> scopes_of(const Claim& claim) {
  InlineList<QuotaScope, kScopes.size()> scopes;
  for (const QuotaScope scope : kScopes) {
    if (count_counters(claim.allowance(), scope) > 0) scopes.push_back(scope);
  }
  return scopes;
}

void append_claim(std::string& out, const Layout& layout, const Claim& claim, Key domain,
                  std::string_view meter) {
  append_integer<4>(out, claim.owner.kind == OwnerKind::anonymous ? layout.shard_capacity() : 0);
  append_integer<2>(out, meter.size());
  out += meter;
  const auto scopes = scopes_of(claim);
  append_integer<1>(out, scopes.size());
  for (const QuotaScope scope : scopes) Layout::append_counters_field(out, claim, domain, scope);
  for (const QuotaScope scope : scopes) append_limits(out, claim, scope);
}

/// Whether charge.lua may try its fast path, which reads this shape of request alone.
bool fits_fast_path(const Charge& charge, const Step& step) {
  const Allowance& allowance = charge.claims[0].allowance();
  return step.opcode == Opcode::spend && step.end == 1 && charge.meter &&
         charge.claims[0].owner.kind == OwnerKind::consumer && allowance.bucket &&
         allowance.quotas.size() == 1 && allowance.quotas[0].scope == QuotaScope::domain &&
         step.price.bucket > 0 && step.price.quota > 0;
}

/// Reads the fields of an answer in turn, and remembers whether all made sense.
class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : bytes_(bytes) {}

  /// The next field's counters.
  std::string_view next_field() {
    const std::size_t count = to_integer(take(bytes_, 1));
    if (count > 0) take(bytes_, kHeadSize);
    return take(bytes_, count * kCounterSize);
  }

  /// Whether the counter with this tag is among `counters`. Its numbers then follow.
  bool find(std::string_view counters, char tag) {
    while (!counters.empty()) {
      counter_ = take(counters, kCounterSize);
      if (take(counter_, 1)[0] == tag) return true;
    }
    return false;
  }

  std::int64_t seconds() { return static_cast<std::int64_t>(to_integer(take(counter_, 4))); }

  std::int64_t number(double least = -0x1p53) {
    const auto value = absl::bit_cast<double>(to_integer(take(counter_, 8)));
    sound_ = sound_ && value >= least && value <= 0x1p53;
    return sound_ ? static_cast<std::int64_t>(value) : 0;
  }

  bool ended_well() const { return sound_ && bytes_.empty(); }

 private:
  std::string_view take(std::string_view& from, std::size_t size) {
    const std::string_view taken = from.substr(0, size);
    sound_ = sound_ && taken.size() == size;
    from.remove_prefix(taken.size());
    return taken;
  }

  std::string_view bytes_;
  std::string_view counter_;  // What is left of the one that was found.
  bool sound_ = true;
};

struct StoredQuota {
  QuotaState state;
  Units lent = 0;
  std::int64_t lent_until = 0;  ///< In seconds of the script's clock.
};

StoredQuota read_quota(ValueReader& values, std::string_view counters, const Quota& quota) {
  if (!values.find(counters, tag_of(quota))) return {};
  return {{values.number(), values.seconds()}, values.number(), values.seconds()};
}

/// Brings a claim's stored counters to the present, as the script did.
void read_state(ValueReader& values, const Claim& claim, const Charge& charge, Micros script_clock,
                Answer& answer) {
  const Allowance& allowance = claim.allowance();
  const Micros now = charge.now.monotonic;
  std::string_view of_domain;
  std::string_view of_account;
  for (const QuotaScope scope : scopes_of(claim)) {
    (scope == QuotaScope::domain ? of_domain : of_account) = values.next_field();
  }
  AllowanceState& state = answer.states.emplace_back();
  if (allowance.bucket) {
    state.bucket = full_bucket(*allowance.bucket, now);
    if (values.find(of_domain, kBucketTag)) {
      const Units tokens = values.number();
      const std::int64_t fraction = values.number(0);
      const BucketState stored = {tokens, fraction, values.number() + now - script_clock};
      state.bucket = refill(*allowance.bucket, stored, now);
    }
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    const Quota& quota = allowance.quotas[i];
    const StoredQuota stored =
        read_quota(values, quota.scope == QuotaScope::domain ? of_domain : of_account, quota);
    QuotaState& count = state.quotas.emplace_back(
        roll_over(quota, stored.state, charge.now.unix_seconds(), claim.period_ends[i]));
    if (count.period_end != stored.state.period_end ||
        stored.lent_until <= script_clock / kSecond) {
      continue;
    }
    const bool was_short = !fits(quota, count, charge.price.quota);
    count.used -= std::min(stored.lent, count.used);
    if (was_short && fits(quota, count, charge.price.quota)) answer.short_of_leased = true;
  }
}

}  // namespace

Opcode opcode_for(Intent intent) {
  switch (intent) {
    case Intent::spend:
      return Opcode::spend;
    case Intent::shadow:
      return Opcode::shadow;
    case Intent::record:
      return Opcode::record;
    case Intent::read:
      break;
  }
  return Opcode::read;
}

std::optional<Micros> callers_time(BucketClock clock, const Charge& charge) {
  if (clock == BucketClock::redis) return std::nullopt;
  return clock == BucketClock::wall ? charge.now.wall : charge.now.monotonic;
}

Request write_request(const Layout& layout, BucketClock clock, const Charge& charge,
                      const Step& step) {
  const std::string_view opcode = kOpcodeNames[static_cast<std::size_t>(step.opcode)];
  Request request;
  std::string& out = request.argument;
  out.reserve(256);
  const bool fast_path = fits_fast_path(charge, step);
  out += static_cast<char>(fast_path);
  out += static_cast<char>(step.end - step.first);
  out += static_cast<char>(opcode.size());
  out += opcode;
  append_numbers(out, {step.price.bucket, step.price.quota});
  const fmt::format_int meter_units(step.meter);  // As `HINCRBY` takes it.
  append_integer<1>(out, meter_units.size());
  out.append(meter_units.data(), meter_units.size());
  if (fast_path && step.price.bucket == step.price.quota) {
    request.price_start = out.size() - meter_units.size();
    request.price_end = out.size();
  }
  append_numbers(out,
                 {callers_time(clock, charge).value_or(-1), charge.now.unix_seconds(),
                  charge.meter ? meter_expiry(*charge.meter) : 0, charge.max_wait, step.own_debt});
  for (std::size_t i = step.first; i < step.end; ++i) {
    request.keys.push_back(layout.key_of(charge.claims[i].owner));
    append_claim(out, layout, charge.claims[i], charge.domain_key,
                 i == 0 && charge.meter ? Layout::meter_field(*charge.meter, charge.domain) : "");
  }
  return request;
}

Answers::Answers(std::string_view reply)
    : rest_(reply.substr(std::min(reply.size(), sizeof(double)))) {
  const auto clock = absl::bit_cast<double>(to_integer(reply.substr(0, sizeof(double))));
  redis_clock_ = clock >= 0 && clock <= 0x1p53 ? static_cast<Micros>(clock) : 0;
}

std::string_view Answers::next() {
  if (rest_.empty()) return {};
  const std::size_t size = is_bare_value(rest_)
                               ? 1 + kHeadSize + to_integer(rest_.substr(0, 1)) * kCounterSize
                               : kPreambleSize + to_integer(rest_.substr(1, 2));
  const std::string_view answer = rest_.substr(0, size);
  rest_.remove_prefix(answer.size());
  return answer;
}

Answer read_answer(std::string_view bytes, Micros script_clock, const Charge& charge,
                   const Step& step) {
  Answer answer;
  if (bytes.size() < kPreambleSize) return answer;
  const bool has_code = !is_bare_value(bytes);
  const char code = has_code ? bytes.front() : 'C';
  if (code == 'F') answer.verdict = Verdict::no_room;
  if (code == 'E') answer.verdict = Verdict::failed;
  if (code != 'C' && code != 'R') return answer;

  ValueReader values(bytes.substr(has_code ? kPreambleSize : 0));
  for (std::size_t i = step.first; i < step.end; ++i) {
    read_state(values, charge.claims[i], charge, script_clock, answer);
  }
  if (values.ended_well()) answer.verdict = code == 'C' ? Verdict::charged : Verdict::refused;
  return answer;
}

}  // namespace tilegate::redis
