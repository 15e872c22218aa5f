// Holds the gate against a limiter that shares none of its arithmetic.

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <ctime>

#include "core/world.hpp"

namespace tilegate::test {
namespace {

/// Keeps tokens as one big fraction, and quotas as a list of every admitted request.
class NaiveLimiter {
 public:
  NaiveLimiter(Units units, Micros period, Units burst, Units overdraft, Units daily, Units monthly)
      : units_(units),
        period_(period),
        burst_(burst),
        overdraft_(overdraft),
        daily_(daily),
        monthly_(monthly),
        scaled_tokens_(detail::Int128{burst} * period) {}

  void pass(Micros time) {
    scaled_tokens_ =
        std::min(scaled_tokens_ + detail::Int128{time} * units_, detail::Int128{burst_} * period_);
  }

  Outcome judge(Micros now, Units cost) const {
    if (cost > burst_ + overdraft_ || cost > daily_ || cost > monthly_) {
      return Outcome::too_expensive;
    }
    if (used(now, "%F") + cost > daily_ || used(now, "%Y-%m") + cost > monthly_) {
      return Outcome::quota_exhausted;
    }
    const bool enough = scaled_tokens_ >= detail::Int128{std::min(cost, burst_)} * period_;
    return enough ? Outcome::allowed : Outcome::rate_limited;
  }

  Outcome judge_after(Micros wait, Micros now, Units cost) const {
    NaiveLimiter later = *this;
    later.pass(wait);
    return later.judge(now + wait, cost);
  }

  void spend(Micros now, Units cost) {
    scaled_tokens_ -= detail::Int128{cost} * period_;
    admitted_.emplace_back(now, cost);
  }

  Units whole_tokens() const {
    return std::max<Units>(static_cast<Units>(scaled_tokens_ / period_), 0);
  }

  Units used(Micros now, const char* period_format) const {
    Units total = 0;
    const std::string present = label(now, period_format);
    for (const auto& [time, cost] : admitted_) {
      if (label(time, period_format) == present) total += cost;
    }
    return total;
  }

 private:
  static std::string label(Micros time, const char* format) {
    const std::time_t seconds = time / kSecond;
    std::tm parts = {};
    std::array<char, 16> text{};
    return {text.data(),
            std::strftime(text.data(), text.size(), format, gmtime_r(&seconds, &parts))};
  }

  Units units_;
  Micros period_;
  Units burst_, overdraft_, daily_, monthly_;
  detail::Int128 scaled_tokens_;
  std::vector<std::pair<Micros, Units>> admitted_;
};

std::int64_t between(std::int64_t least, std::int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

std::int64_t one_of(std::vector<std::int64_t> values) {
  return *rc::gen::elementOf(std::move(values));
}

void check_wait(const Decision& decision, const NaiveLimiter& naive, Units cost) {
  const Micros wait = decision.retry_after().value() * kSecond;
  if (wait >= kLongestWait) return;
  RC_ASSERT(naive.judge_after(wait, decision.time(), cost) == Outcome::allowed);
  RC_ASSERT(naive.judge_after(wait - kSecond, decision.time(), cost) != Outcome::allowed);
}

void agrees_on_one_history() {
  const Units scale = one_of({10, 10'000, kMaxUnits / 40});
  const Micros period = one_of({kSecond, 7 * kSecond, kMinute, kDay});
  const Units units = between(1, std::min(scale, Rate::kMaxPerSecond));
  const Units burst = between(1, 4 * scale);
  const Units overdraft = between(0, 1) * between(0, scale);
  const Units daily = between(1, 20 * scale);
  const Units monthly = between(1, 40 * scale);
  NaiveLimiter naive(units, period, burst, overdraft, daily, monthly);
  const World world(gold({Bucket{Rate(units, period), burst, overdraft},
                          {{daily, PeriodUnit::day}, {monthly, PeriodUnit::month}}}));

  for (int step = 0; step < 60; ++step) {
    const Micros pause = between(0, one_of({0, 1000, kSecond, kMinute, 9 * kHour}));
    world.clock->advance(pause);
    naive.pass(pause);
    const Units cost = between(1, 2 * scale);
    const Admission decision = world.admit(cost);
    const Micros now = decision.time();
    RC_ASSERT(to_string(decision.outcome()) == to_string(naive.judge(now, cost)));
    if (decision.outcome() == Outcome::too_expensive) continue;
    decision.allowed() ? naive.spend(now, cost) : check_wait(decision, naive, cost);
    const Balances balances = decision.balances();
    RC_ASSERT(balances[0].remaining == naive.whole_tokens());
    RC_ASSERT(balances[1].used == naive.used(now, "%F"));
    RC_ASSERT(balances[2].used == naive.used(now, "%Y-%m"));
  }
  RC_ASSERT(world.metered() == naive.used(utc(2026, 6, 1), "%Y-%m"));
}

TEST(NaiveModel, AgreesOnOutcomesBalancesWaitsAndTheMeter) {
  rc::detail::TestParams parameters;
  parameters.seed = 20'260'601;
  parameters.maxSuccess = 400;
  rc::detail::TestListenerAdapter silent;
  const auto result = rc::detail::checkTestable(agrees_on_one_history, rc::detail::TestMetadata{},
                                                parameters, silent);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace
}  // namespace tilegate::test
