#include "store/redis/operation.hpp"

#include <algorithm>
#include <utility>

#include "store/leasing_store.hpp"

namespace tilegate::redis {

Operation::Operation(OperationContext& context, const Charge& charge)
    : context_(context), charge_(charge), deadline_(steady_now() + context.options.deadline) {
  ++context_.unfinished;
}

Operation::Operation(OperationContext& context, const Charge& charge, CounterStore::Callback& done)
    : Operation(context, charge) {
  done_.swap(done);
  begin_first_step();
}

Operation::Operation(OperationContext& context, const Charge& terms, Units served,
                     CounterStore::Callback& done)
    : Operation(context, terms) {
  done_.swap(done);
  begin({Opcode::lease, 0, 1, terms.price, served});
}

Operation::Operation(OperationContext& context, const Charge& charge, const Receipt& receipt,
                     const Refund& refund, CounterStore::Callback& done)
    : Operation(context, charge) {
  done_.swap(done);
  charge_.now = refund.now;
  receipt_.status = ChargeStatus::charged;
  const Price price = receipt.states.empty() ? Price{} : Price{-refund.bucket, -refund.quota};
  Step step = {Opcode::refund, 0, 1, price, -refund.meter};
  if (const auto& bucket = charge.claims[0].allowance().bucket; bucket && price.bucket < 0) {
    step.own_debt = own_debt(*bucket, receipt.states[0].bucket, refund);
  }
  begin(step);
}

void Operation::begin(const Step& step) {
  step_ = step;
  request_ = write_request(context_.layout, context_.options.clock, charge_, step);
}

void Operation::begin_first_step() {
  const bool split = context_.options.deployment == Deployment::cluster;
  begin({opcode_for(charge_.intent), 0, split ? 1 : charge_.claims.size(), charge_.price,
         charge_.price.quota});
}

void Operation::answered(std::string_view answer, Micros redis_clock) {
  if (finished_) return;
  const Micros clock = callers_time(context_.options.clock, charge_).value_or(redis_clock);
  const Answer read = read_answer(answer, clock, charge_, step_);
  if (read.verdict == Verdict::unknown) return abandon();
  in_flight_ = false;
  if (read.verdict == Verdict::failed) return failed();
  if (read.verdict == Verdict::refused && read.short_of_leased) {
    receipt_.retry_after = detail::kLeaseWait;
  }

  if (step_.opcode == Opcode::refund) {
    finish(receipt_.status);
  } else if (step_.first == 0) {
    on_first_step(read);
  } else {
    on_second_step(read);
  }
}

void Operation::on_first_step(const Answer& answer) {
  if (answer.verdict == Verdict::no_room) {
    if (std::exchange(receipt_.overflowed, true)) return failed();
    charge_.claims[0].owner = Owner::overflow();
    return begin_first_step();
  }
  const bool charged = answer.verdict == Verdict::charged;
  receipt_.states = answer.states;
  receipt_.status = charged ? ChargeStatus::charged : ChargeStatus::refused;
  if (step_.end == charge_.claims.size()) return finish(receipt_.status);

  half_charged_ = charge_.intent != Intent::read && charged;
  // After a refusal the channel is only read, for its balance.
  begin({charged ? step_.opcode : Opcode::read, 1, 2, charge_.price, 0});
}

void Operation::on_second_step(const Answer& answer) {
  if (answer.verdict == Verdict::no_room) return failed();
  receipt_.states.push_back(answer.states[0]);
  if (answer.verdict == Verdict::charged) return finish(receipt_.status);
  half_charged_ ? give_back(ChargeStatus::refused) : finish(ChargeStatus::refused);
}

void Operation::give_back(ChargeStatus status) {
  receipt_.status = status;
  const bool recorded = charge_.intent == Intent::record;
  const auto& quotas = receipt_.states[0].quotas;
  for (std::size_t q = 0; q < quotas.size(); ++q) {
    // A record left alone the quotas that were in a later period, and so must this.
    UnixSeconds& period_end = charge_.claims[0].period_ends[q];
    period_end = recorded ? std::min(period_end, quotas[q].period_end) : quotas[q].period_end;
  }
  const bool stays_metered = charge_.intent == Intent::shadow && status == ChargeStatus::refused;
  const Price price{recorded ? 0 : -charge_.price.bucket, -charge_.price.quota};
  begin({Opcode::refund, 0, 1, price, stays_metered ? 0 : price.quota});
}

void Operation::failed() {
  if (finished_) return;
  in_flight_ = false;
  half_charged_&& step_.first == 1 ? give_back(ChargeStatus::unavailable) : abandon();
}

void Operation::abandon() {
  if (finished_) return;
  if (step_.first == 1 && receipt_.status == ChargeStatus::refused) {
    // The caller is refused whatever the channel holds, so the channel is shown as untouched.
    const Claim& channel = charge_.claims[1];
    AllowanceState& state = receipt_.states.emplace_back();
    if (const auto& bucket = channel.allowance().bucket) {
      state.bucket = full_bucket(*bucket, charge_.now.monotonic);
    }
    for (const UnixSeconds period_end : channel.period_ends)
      state.quotas.push_back({0, period_end});
    return finish(ChargeStatus::refused);
  }
  finish(in_flight_ || half_charged_ ? ChargeStatus::unknown : ChargeStatus::unavailable);
}

void Operation::finish(ChargeStatus status) {
  finished_ = true;
  --context_.unfinished;
  const bool decided = status == ChargeStatus::charged || status == ChargeStatus::refused;
  receipt_.status = status;
  const bool spends = step_.opcode == Opcode::spend || step_.opcode == Opcode::shadow;
  if (spends && status == ChargeStatus::charged) {
    receipt_.wait = reserved_wait(charge_, receipt_);
    for (std::size_t i = 0; i < receipt_.states.size(); ++i) {
      spend(charge_.claims[i].allowance(), receipt_.states[i], charge_.price);
    }
  }
  if (const CounterStore::Callback done = std::exchange(done_, nullptr)) {
    done(decided ? receipt_ : Receipt(status));
  }
  charge_.anchor.reset();
}

}  // namespace tilegate::redis
