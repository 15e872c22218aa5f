#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/admission.hpp"
#include "tilegate/caller.hpp"
#include "tilegate/detail/gate_core.hpp"

namespace tilegate {

/// Members may be added at the end.
struct GateOptions {
  std::shared_ptr<const Clock> clock = {};  ///< Default: the system's.
  std::vector<std::shared_ptr<Observer>> observers = {};
  /// Is told once, during a request, if `admit` is called while the policy asks for waiting.
  LogSink on_log = {};
};

/// Prices requests by a policy and charges them to a store.
///
/// Every call is thread-safe. A decision never throws: a store's failure is an outcome. On a local
/// store it allocates nothing.
class Gate {
 public:
  using Callback = std::function<void(Admission)>;

  /// The policy, the store and each observer must not be null. On a store of your own, ask the
  /// policy's `check_claims` first: a request with more claims than the store takes is refused.
  Gate(std::shared_ptr<const Policy> policy, std::shared_ptr<CounterStore> store,
       GateOptions options = {})
      : core_(detail::GateCore::striped(
                  {std::move(store),
                   options.clock ? std::move(options.clock) : std::make_shared<SystemClock>(),
                   std::move(options.observers), std::move(options.on_log)}),
              policy) {
    for (const auto& observer : core_.services().observers) observer->on_policy(*policy);
  }

  /// Prices the request and charges it, or refuses it and charges nothing. Blocks until the
  /// store's deadline at most. It never waits for a bucket or takes a slot; a `Queue` does that.
  Admission admit(const Caller& caller, std::string_view domain,
                  const MapRequest& request) const noexcept {
    return decide(caller, domain, &request, detail::Inquiry::Purpose::charge);
  }

  /// The same for a tile.
  Admission admit(const Caller& caller, std::string_view domain, const Tile& tile) const noexcept {
    return admit(caller, domain, MapRequest(tile));
  }

  /// The same without blocking, for event loops. It keeps no view of its arguments. `done` is
  /// called exactly once: before this returns for a local store, or else on the store's thread. It
  /// must not throw or block.
  void admit(const Caller& caller, std::string_view domain, const MapRequest& request,
             Callback done) const noexcept {
    detail::GateCore::Held held = core_.snapshot();
    detail::Inquiry inquiry = {caller, held->policy->compiled().find_domain(domain), &request};
    core_.note_call_that_cannot_wait(*held->policy);
    core_.complete(core_.prepare(std::move(held), inquiry), inquiry, std::move(done));
  }

  /// The caller's balances, as a decision on a request that costs nothing. Changes no counter.
  /// Blocks until the store's deadline at most; a failure is `store_unavailable`.
  Decision balance(const Caller& caller, std::string_view domain) const noexcept {
    return decide(caller, domain, nullptr, detail::Inquiry::Purpose::balance);
  }

  /// Puts a policy, which must not be null, in force for the decisions that start after this
  /// returns. Counters carry on, and no decision waits for it. The policy that it replaces is
  /// freed by the next call, or by its last admission if that is later.
  void replace_policy(std::shared_ptr<const Policy> policy) { core_.replace_policy(policy); }

  /// The policy in force. Never blocks.
  std::shared_ptr<const Policy> policy() const { return core_.snapshot()->policy; }

  CounterStore& store() const { return *core_.services().store; }
  const Clock& clock() const { return *core_.services().clock; }

  // The rest is the library's own, and no part of the stable interface.

  /// A gate that shares another's store, clock and observers. These are not told of `policy`.
  Gate(const detail::GateCore& other, const std::shared_ptr<const Policy>& policy)
      : core_(other.striped_services(), policy) {}

  const detail::GateCore& core() const { return core_; }

 private:
  // One copy of all the stages, without the branches that only the HTTP filter takes.
  [[gnu::noinline, gnu::flatten]] Admission decide(
      const Caller& caller, std::string_view domain, const MapRequest* request,
      detail::Inquiry::Purpose purpose) const noexcept {
    detail::GateCore::Held held = core_.snapshot();
    detail::Inquiry inquiry = {caller, held->policy->compiled().find_domain(domain), request,
                               purpose};
    if (request != nullptr) core_.note_call_that_cannot_wait(*held->policy);
    return core_.decide(std::move(held), inquiry);
  }

  detail::GateCore core_;
};

}  // namespace tilegate
