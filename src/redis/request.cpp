#include "redis/request.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <initializer_list>
#include <vector>

namespace tilegate::redis {
namespace {

// Numbers travel as little-endian doubles: Lua's own type, which holds all of ours exactly and
// costs it no parsing.
constexpr std::size_t kNumberSize = 8;
constexpr std::size_t kStandingSize = 12;  // What precedes the state in a counter's value.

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

void append_claim(std::string& out, const Layout& layout, const Claim& claim, Key domain) {
  const Allowance& allowance = claim.allowance();
  const bool bounded = claim.owner.kind == OwnerKind::anonymous;
  append_numbers(out, {bounded ? static_cast<std::int64_t>(layout.shard_capacity()) : 0});
  out += static_cast<char>(allowance.quotas.size() + (allowance.bucket ? 1 : 0));

  if (allowance.bucket) Layout::append_bucket_field(out, claim, domain);
  for (const Quota& quota : allowance.quotas) Layout::append_quota_field(out, claim, domain, quota);

  if (const std::optional<Bucket>& bucket = allowance.bucket) {
    append_numbers(out,
                   {bucket->rate.units(), bucket->rate.period(), bucket->burst, bucket->overdraft});
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    const Quota& quota = allowance.quotas[i];
    append_numbers(out, {quota.limit, quota.on_exceed == OnExceed::refuse ? 1 : 0,
                         claim.period_ends[i], longest_period(quota.unit)});
  }
}

/// Reads counters' values in turn, and remembers whether all made sense.
class ValueReader {
 public:
  explicit ValueReader(std::string_view bytes) : bytes_(bytes) {}

  void begin_value() { take(kStandingSize); }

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

  bool has_more() const { return !bytes_.empty(); }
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

AllowanceState read_state(ValueReader& values, const Allowance& allowance, Micros clock_offset) {
  AllowanceState state;
  if (allowance.bucket) {
    values.begin_value();
    state.bucket = {values.number(), values.number(), values.number() + clock_offset};
  }
  for (std::size_t i = 0; i < allowance.quotas.size(); ++i) {
    values.begin_value();
    state.quotas.push_back({values.number(), values.number()});
  }
  return state;
}

/// Takes what is only lent out of each quota's count.
void read_loans(ValueReader& values, const Charge& charge, const Step& step, Answer& answer) {
  for (std::size_t i = step.first; i < step.end; ++i) {
    const std::vector<Quota>& quotas = charge.claims[i].allowance().quotas;
    for (std::size_t q = 0; q < quotas.size(); ++q) {
      QuotaState& count = answer.states[i - step.first].quotas[q];
      const bool was_short = !fits(quotas[q], count, step.price.quota);
      count.used -= values.number();
      if (was_short && fits(quotas[q], count, step.price.quota)) answer.short_of_leased = true;
    }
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
  const bool has_meter = charge.meter && step.first == 0;
  const std::string meter = has_meter ? Layout::meter_field(*charge.meter, charge.domain) : "";

  Request request;
  std::string& out = request.argument;
  out.reserve(256);
  out += static_cast<char>(step.end - step.first);
  out += static_cast<char>(step.operation);
  append_numbers(
      out, {callers_clock ? charge.now.monotonic : -1, charge.now.unix_seconds(), step.price.bucket,
            step.price.quota, step.meter, has_meter ? meter_expiry(*charge.meter) : 0,
            static_cast<std::int64_t>(meter.size())});
  out += meter;
  for (std::size_t i = step.first; i < step.end; ++i) {
    request.keys.push_back(layout.key_of(charge.claims[i].owner));
    append_claim(out, layout, charge.claims[i], charge.domain_key);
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
    answer.states.push_back(
        read_state(values, charge.claims[i].allowance(), charge.now.monotonic - script_clock));
  }
  if (values.has_more()) read_loans(values, charge, step, answer);
  if (values.ended_well()) answer.verdict = code == 'C' ? Verdict::charged : Verdict::refused;
  return answer;
}

}  // namespace tilegate::redis
