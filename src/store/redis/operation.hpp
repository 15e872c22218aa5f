#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "store/redis/layout.hpp"
#include "store/redis/options.hpp"
#include "store/redis/request.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate::redis {

/// What the operations of one process share.
struct OperationContext {
  explicit OperationContext(Options settings) : options(std::move(settings)), layout(options) {}

  const Options options;
  const Layout layout;
  std::atomic<std::size_t> unfinished{0};
};

/// One charge or refund, from its call to its receipt. It knows which step comes next and what may
/// have been written so far, and nothing of connections.
///
/// Most take one step. In a cluster each owner's claims are a step, and the caller's go first, so
/// an exhausted caller never touches a shared counter. If a later step is refused or fails, those
/// before it are given back.
class Operation {
 public:
  /// Takes `done` and leaves it empty. It is then called exactly once, by the destructor at the
  /// latest.
  Operation(OperationContext& context, const Charge& charge, CounterStore::Callback& done);
  /// The same for `LeasingStore::exchange`.
  Operation(OperationContext& context, const Charge& terms, Units served,
            CounterStore::Callback& done);
  /// The same for `FallibleStore::refund_async`. `done` may be empty.
  Operation(OperationContext& context, const Charge& charge, const Receipt& receipt,
            const Refund& refund, CounterStore::Callback& done);
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() { abandon(); }

  TimePoint deadline() const { return deadline_; }
  bool finished() const { return finished_; }

  /// What to send next, while it is not finished.
  const Request& request() const { return request_; }

  /// The request is leaving, and may be carried out from now on.
  void sent() { in_flight_ = true; }
  /// Redis turned it away without running it, so it may be sent again.
  void rejected() { in_flight_ = false; }

  // After each of these it is either finished or has a new request. They do nothing if it is
  // finished already.
  void answered(std::string_view answer, Micros redis_clock);
  /// The request was certainly not carried out, and will not be.
  void failed();
  /// No answer will come: the deadline has passed, or the connection is lost.
  void abandon();

  /// How often it was sent elsewhere or told to wait.
  int redirects = 0;

 private:
  Operation(OperationContext& context, const Charge& charge);

  void begin(const Step& step);
  void begin_next_claims();
  void on_verdict(const Answer& answer);
  void advance();
  void give_back(std::size_t claim);
  void start_over_with_overflow();
  void finish(ChargeStatus status);

  OperationContext& context_;
  Charge charge_;
  CounterStore::Callback done_;
  TimePoint deadline_;
  Step step_;
  Request request_;
  Receipt receipt_{ChargeStatus::charged};  ///< Its status is the verdict so far.
  bool in_flight_ = false;
  std::size_t charged_ = 0;  ///< This many claims, from the first, are charged.
  bool lacks_room_ = false;  ///< For an anonymous owner, so it is to start over.
  bool finished_ = false;
};

using OperationPtr = std::shared_ptr<Operation>;

}  // namespace tilegate::redis
