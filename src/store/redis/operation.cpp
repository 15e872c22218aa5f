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
  begin_next_claims();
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
  const Price price = receipt.states.empty() ? Price{} : Price{-refund.bucket, -refund.quota};
  Step step = {Opcode::refund, 0, 1, price, -refund.meter};
  if (const auto& bucket = charge.claims[0].allowance().bucket; bucket && price.bucket < 0) {
    step.own_debt = detail::own_debt(*bucket, receipt.states[0].bucket, refund);
  }
  begin(step);
}

void Operation::begin(const Step& step) {
  step_ = step;
  request_ = write_request(context_.layout, context_.options.clock, charge_, step);
}

void Operation::begin_next_claims() {
  const auto& claims = charge_.claims;
  const std::size_t first = receipt_.states.size();
  const bool split = context_.options.deployment == Deployment::cluster;
  std::size_t end = first + 1;
  while (end < claims.size() && (!split || claims[end].owner.key == claims[first].owner.key)) ++end;
  // After a refusal the other claims are only read, for their balances.
  const bool refused = receipt_.status == ChargeStatus::refused;
  begin({refused ? Opcode::read : opcode_for(charge_.intent), first, end, charge_.price,
         first == 0 ? charge_.price.quota : 0});
}

void Operation::answered(std::string_view answer, Micros redis_clock) {
  if (finished_) return;
  const Micros clock = callers_time(context_.options.clock, charge_).value_or(redis_clock);
  const Answer read = read_answer(answer, clock, charge_, step_);
  if (read.verdict == Verdict::unknown) return abandon();
  in_flight_ = false;
  if (read.verdict == Verdict::failed) return failed();
  if (step_.opcode != Opcode::refund) {
    on_verdict(read);
  } else if (charged_ == 0) {
    return finish(ChargeStatus::charged);  // The refund was the whole operation.
  } else {
    --charged_;
  }
  advance();
}

void Operation::on_verdict(const Answer& answer) {
  for (const AllowanceState& state : answer.states) receipt_.states.push_back(state);
  if (answer.verdict == Verdict::no_room) {
    receipt_.status = ChargeStatus::unavailable;
    lacks_room_ = !receipt_.overflowed;
  } else if (answer.verdict == Verdict::refused) {
    receipt_.status = ChargeStatus::refused;
    if (answer.short_of_leased) receipt_.retry_after = detail::kLeaseWait;
  } else if (step_.opcode != Opcode::read) {
    charged_ = step_.end;
  }
}

void Operation::advance() {
  if (receipt_.status != ChargeStatus::charged && charged_ > 0) return give_back(charged_ - 1);
  if (lacks_room_) return start_over_with_overflow();
  const bool has_ended = receipt_.status == ChargeStatus::unavailable ||
                         receipt_.states.size() == charge_.claims.size();
  has_ended ? finish(receipt_.status) : begin_next_claims();
}

void Operation::give_back(std::size_t claim) {
  const bool recorded = charge_.intent == Intent::record;
  const auto& quotas = receipt_.states[claim].quotas;
  for (std::size_t q = 0; q < quotas.size(); ++q) {
    // A record left alone the quotas that were in a later period, and so must this.
    UnixSeconds& period_end = charge_.claims[claim].period_ends[q];
    period_end = recorded ? std::min(period_end, quotas[q].period_end) : quotas[q].period_end;
  }
  const bool stays_metered =
      charge_.intent == Intent::shadow && receipt_.status == ChargeStatus::refused;
  const Price price{recorded ? 0 : -charge_.price.bucket, -charge_.price.quota};
  begin({Opcode::refund, claim, claim + 1, price, stays_metered ? 0 : price.quota});
}

void Operation::start_over_with_overflow() {
  lacks_room_ = false;
  receipt_ = Receipt(ChargeStatus::charged);
  receipt_.overflowed = true;
  for (Claim& claim : charge_.claims) {
    if (went_to_overflow(claim, receipt_)) claim.owner = Owner::overflow();
  }
  begin_next_claims();
}

void Operation::failed() {
  if (finished_) return;
  in_flight_ = false;
  if (receipt_.status != ChargeStatus::charged) return abandon();
  receipt_.status = ChargeStatus::unavailable;
  advance();
}

void Operation::abandon() {
  if (finished_) return;
  if (receipt_.status != ChargeStatus::refused || charged_ > 0) {
    return finish(in_flight_ || charged_ > 0 ? ChargeStatus::unknown : ChargeStatus::unavailable);
  }
  // The caller is refused whatever the other claims hold, so those are shown as untouched.
  while (receipt_.states.size() < charge_.claims.size()) {
    const Claim& unread = charge_.claims[receipt_.states.size()];
    AllowanceState& state = receipt_.states.emplace_back();
    if (const auto& bucket = unread.allowance().bucket) {
      state.bucket = full_bucket(*bucket, charge_.now.monotonic);
    }
    for (const UnixSeconds end : unread.period_ends) state.quotas.push_back({0, end});
  }
  finish(ChargeStatus::refused);
}

void Operation::finish(ChargeStatus status) {
  finished_ = true;
  --context_.unfinished;
  const bool decided = status == ChargeStatus::charged || status == ChargeStatus::refused;
  receipt_.status = status;
  const bool spends = step_.opcode == Opcode::spend || step_.opcode == Opcode::shadow;
  if (spends && status == ChargeStatus::charged) {
    receipt_.wait = reservation_wait(charge_, receipt_);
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
