#pragma once

#include <cstddef>

#include "tilegate/store/counter_store.hpp"

namespace tilegate::detail {

/// One claim of a charge as the store counted it: for the owner and the periods that paid.
struct ChargedClaim {
  ChargedClaim(const Charge& whole, const Receipt& answer, std::size_t index)
      : charge(whole), receipt(answer.status) {
    charge.claims.clear();
    charge.claims.push_back(whole.claims[index]);
    Claim& claim = charge.claims[0];
    if (index > 0) charge.meter.reset();
    if (went_to_overflow(claim, answer)) claim.owner = Owner::overflow();
    if (index >= answer.states.size()) return;
    receipt.states.push_back(answer.states[index]);
    const auto& quotas = receipt.states[0].quotas;
    for (std::size_t q = 0; q < quotas.size(); ++q) claim.period_ends[q] = quotas[q].period_end;
  }

  Charge charge;
  Receipt receipt;
};

/// A store that says how a refund went, so that a journal can keep one that fails.
class FallibleStore : public CounterStore {
 public:
  std::size_t max_claims() const noexcept override { return kMaxClaims; }

  /// `refund` for the two parts of a `ChargedClaim`. `done` is called as by `charge_async`, with
  /// `charged` if the refund was made.
  virtual void refund_async(const Charge& charge, const Receipt& receipt, const Refund& back,
                            Callback done) noexcept = 0;
};

}  // namespace tilegate::detail
