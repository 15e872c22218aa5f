#include "redis/request.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <initializer_list>

namespace tilegate::redis {
namespace {

// Numbers travel as little-endian doubles: Lua's own type, which holds all of ours exactly and
// costs it no parsing.
constexpr std::size_t kNumberSize = 8;
constexpr std::size_t kHeaderSize = 12;  // What precedes the state in a counter's value.
constexpr std::string_view kNoValue = {"\0\0\0\0", 4};
constexpr char kBucketLimits = 1;
constexpr char kQuotaLimits = 0;
constexpr std::array<std::string_view, 6> kOperationNames = {"spend",  "shadow", "read",
                                                             "record", "refund", "lease"};

void append_numbers(std::string& out, std::initializer_list<std::int64_t> numbers) {
  for (const std::int64_t number : numbers) {
    const auto value = static_cast<double>(number);
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    std::array<char, kNumberSize> bytes{};
    for (std::size_t i = 0; i < kNumberSize; ++i) bytes[i] = static_cast<char>(bits >> (8 * i));
    out.append(bytes.data(), bytes.size());
  }
}

void append_claim(std::string& out, const Layout& layout, const Claim& claim, Key domain,
                  std::string_view meter) {
  const Allowance& allowance = claim.allowance();
  const bool bounded = claim.owner.kind == OwnerKind::anonymous;
  append_numbers(out, {bounded ? static_cast<std::int64_t>(layout.shard_capacity()) : 0});
  out += static_cast<char>(allowance.quotas.size() + (allowance.bucket ? 1 : 0));
  out += static_cast<char>(meter.size() % 256);
  out += static_cast<char>(meter.size() / 256);
  out += meter;

  if (allowance.bucket) Layout::append_bucket_field(out, claim, domain);
  for (const Quota& quota : allowance.quotas) Layout::append_quota_field(out, claim, domain, quota);

  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    out += kBucketLimits;
    append_numbers(out,
                   {bucket->rate.units(), bucket->rate.period(), bucket->burst, bucket->overdraft});
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    const Quota& quota = allowance.quotas[i];
    out += kQuotaLimits;
    append_numbers(out, {quota.limit, quota.on_exceed == OnExceed::refuse ? 1 : 0,
                         claim.period_ends[i], longest_period(quota.unit)});
  }
}

/// Whether charge.lua may try its short way, which reads this shape of request alone.
bool is_usual(const Charge& charge, const Step& step) {
  const Allowance& allowance = charge.claims[0].allowance();
  return step.operation == Operation::spend && step.end == 1 && charge.meter &&
         charge.claims[0].owner.kind == OwnerKind::consumer && allowance.bucket &&
         allowance.quotas.size() == 1 && step.price.bucket > 0 && step.price.quota > 0;
}

/// Reads counters' values in turn, and remembers whether all made sense.
class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : bytes_(bytes) {}

  /// Whether the next counter has a value, whose numbers then follow.
  bool begin_value() {
    if (take(kNoValue.size()) == kNoValue) return false;
    take(kHeaderSize - kNoValue.size());
    return true;
  }

  std::int64_t number() {
    const std::string_view bytes = take(kNumberSize);
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      bits |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    }
    double value = 0;
    std::memcpy(&value, &bits, sizeof value);
    sound_ = sound_ && value >= -0x1p53 && value <= 0x1p53;
    return sound_ ? static_cast<std::int64_t>(value) : 0;
  }

  bool ended_well() const { return sound_ && bytes_.empty(); }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = bytes_.substr(0, size);
    sound_ = sound_ && taken.size() == size;
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view bytes_;
  bool sound_ = true;
};

struct StoredQuota {
  QuotaState state;
  Units lent = 0;
  std::int64_t lent_until = 0;  ///< In seconds of the script's clock.
};

StoredQuota read_quota(ValueReader& values) {
  if (!values.begin_value()) return {};
  return {{values.number(), values.number()}, values.number(), values.number()};
}

/// Brings a claim's stored counters to the present, as the script did.
void read_state(ValueReader& values, const Claim& claim, const Charge& charge, Micros script_clock,
                Answer& answer) {
  const Allowance& allowance = claim.allowance();
  const Micros now = charge.now.monotonic;
  AllowanceState& state = answer.states.emplace_back();
  if (allowance.bucket) {
    state.bucket = full_bucket(*allowance.bucket, now);
    if (values.begin_value()) {
      const BucketState stored = {values.number(), values.number(),
                                  values.number() + now - script_clock};
      state.bucket = refill(*allowance.bucket, stored, now);
    }
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    const Quota& quota = allowance.quotas[i];
    const StoredQuota stored = read_quota(values);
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

Operation operation_for(Intent intent) {
  switch (intent) {
    case Intent::spend:
      return Operation::spend;
    case Intent::shadow:
      return Operation::shadow;
    case Intent::record:
      return Operation::record;
    case Intent::read:
      break;
  }
  return Operation::read;
}

Request write_request(const Layout& layout, bool callers_clock, const Charge& charge,
                      const Step& step) {
  const std::string_view operation = kOperationNames[static_cast<std::size_t>(step.operation)];
  Request request;
  std::string& out = request.argument;
  out.reserve(256);
  out += static_cast<char>(is_usual(charge, step));
  out += static_cast<char>(step.end - step.first);
  out += static_cast<char>(operation.size());
  out += operation;
  append_numbers(
      out, {callers_clock ? charge.now.monotonic : -1, charge.now.unix_seconds(), step.price.bucket,
            step.price.quota, step.meter, charge.meter ? meter_expiry(*charge.meter) : 0});
  for (std::size_t i = step.first; i < step.end; ++i) {
    request.keys.push_back(layout.key_of(charge.claims[i].owner));
    append_claim(out, layout, charge.claims[i], charge.domain_key,
                 i == 0 && charge.meter ? Layout::meter_field(*charge.meter, charge.domain) : "");
  }
  return request;
}

Answer read_answer(std::string_view bytes, Micros script_clock, const Charge& charge,
                   const Step& step) {
  Answer answer;
  const char code = bytes.empty() ? 'U' : bytes.front();
  if (code == 'F') answer.verdict = Verdict::no_room;
  if (code == 'E') answer.verdict = Verdict::failed;
  if (code != 'C' && code != 'R') return answer;

  ValueReader values(bytes.substr(1));
  for (std::size_t i = step.first; i < step.end; ++i) {
    read_state(values, charge.claims[i], charge, script_clock, answer);
  }
  if (values.ended_well()) answer.verdict = code == 'C' ? Verdict::charged : Verdict::refused;
  return answer;
}

}  // namespace tilegate::redis
