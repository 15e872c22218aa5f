#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <vector>

#include "store/redis/backoff.hpp"
#include "store/redis/connection.hpp"
#include "store/redis/operation.hpp"

namespace tilegate::redis {

/// The queue of operations for one primary, and a connection that reopens itself.
///
/// Operations are sent in rounds. Those that arrive while a round is in flight form the next one,
/// so batching needs no timer and adds no delay. An owner's operations keep their order. A long
/// queue is split in two rounds, so that Redis works on one while this process handles the other.
class Link {
 public:
  /// None of these may destroy the link.
  class Owner {
   public:
    /// The operation has had an answer, and has another request to send.
    virtual void on_next_step(const OperationPtr& operation) = 0;
    /// Redis answered the operation with an error, and did not run it.
    virtual void on_rejected(Link& link, const OperationPtr& operation, const Reply& error) = 0;
    /// The server is silent or gone. The link's queue should be taken.
    virtual void on_trouble(Link& link) = 0;

   protected:
    ~Owner() = default;
  };

  Link(EventLoop& loop, const Options& options, const Address& address, Owner& owner);

  const Address& address() const { return connection_.address(); }
  /// Whether the server is known to be down, so that an operation should not wait for it.
  bool failing() const { return failing_; }
  /// Whether answers are awaited.
  bool in_round() const { return !rounds_.empty(); }
  /// Whether the loop must run for it: it awaits answers, or is connecting or about to.
  bool busy() const;

  /// `asking` follows an `ASK` redirection.
  void enqueue(OperationPtr operation, bool asking = false);
  void move_queue_to(std::vector<OperationPtr>& operations);
  /// Connects or starts a round, if there are operations and it can.
  void flush();
  /// Connects anew before the next round, which checks the server's role and name again.
  void reconnect() { stale_ = true; }

 private:
  /// Operations that go in one call of the script.
  struct Call {
    std::vector<OperationPtr> operations;  ///< Empty once it is answered.
    bool asking = false;
  };
  struct Round {
    std::vector<Call> calls;
    std::size_t calls_in_flight = 0;
    std::size_t operations = 0;
  };
  struct Queued {
    OperationPtr operation;
    bool asking = false;
  };

  bool may_start_round() const;
  Round gather_round();
  void send(Round& round, Call& call, bool with_source);
  void on_reply(Round& round, Call& call, const Reply& reply, bool with_source);
  void on_lost();
  void report_trouble();

  Owner& owner_;
  const bool one_key_a_call_;
  Connection connection_;
  Timer retry_;
  Backoff backoff_;
  std::deque<Queued> queue_;
  std::list<Round> rounds_;  ///< Those that are in flight.
  bool established_ = false;
  bool failing_ = false;
  bool stale_ = false;
};

}  // namespace tilegate::redis
