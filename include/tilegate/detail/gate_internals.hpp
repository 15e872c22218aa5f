#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "tilegate/gate.hpp"

namespace tilegate::detail {

/// A gate as the HTTP filter uses it, which routes and decides by one snapshot of the policy.
class GateInternals {
 public:
  using Held = Gate::Held;

  explicit GateInternals(const Gate& gate) : gate_(gate) {}

  Held snapshot() const noexcept { return gate_.snapshot(); }
  const Services& services() const noexcept { return *gate_.services_; }
  const Observers& observers() const noexcept { return gate_.observers(); }

  /// A gate with another policy that shares this one's store, clock and observers. Its admissions
  /// can be settled while either gate lives. Observers are not told of `policy`.
  std::shared_ptr<Gate> with_policy(std::shared_ptr<const Policy> policy) const {
    return std::shared_ptr<Gate>(new Gate(gate_, std::move(policy)));
  }

  std::optional<Admission> check_caller(Held held, const Inquiry& inquiry) const noexcept {
    return gate_.check_caller(std::move(held), inquiry);
  }

  Admission decide(Held held, const Inquiry& inquiry) const noexcept {
    return gate_.decide(std::move(held), inquiry);
  }

  void decide(Held held, const Inquiry& inquiry, Gate::Callback done) const noexcept {
    gate_.decide(std::move(held), inquiry, std::move(done));
  }

 private:
  const Gate& gate_;
};

}  // namespace tilegate::detail
