#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <vector>

#include "store/redis/backoff.hpp"
#include "store/redis/connection.hpp"
#include "store/redis/job.hpp"

namespace tilegate::redis {

/// The way to one primary: a queue of jobs, and a connection that mends itself.
///
/// Jobs leave in rounds. Those that come while a round is away form the next, so calls are merged
/// exactly when that is free, with no timer. An owner's jobs keep their order. A crowd of jobs is
/// split in two rounds, so that Redis works on one while this process reads and refills the other.
class Link {
 public:
  /// None of these may destroy the link.
  class Owner {
   public:
    /// The job has had an answer, and has another request to send.
    virtual void on_next_step(const JobPtr& job) = 0;
    /// Redis answered the job with an error, and did not run it.
    virtual void on_rejected(Link& link, const JobPtr& job, const Reply& error) = 0;
    /// The server is silent or gone. The link's queue should be taken.
    virtual void on_trouble(Link& link) = 0;

   protected:
    ~Owner() = default;
  };

  Link(EventLoop& loop, const Options& options, const Address& address, Owner& owner);

  const Address& address() const { return connection_.address(); }
  /// Whether the server is known to be down, so that a job should not wait for it.
  bool failing() const { return failing_; }
  /// Whether answers are awaited.
  bool in_round() const { return !rounds_.empty(); }
  /// Whether the loop must run for it: it awaits answers, or is connecting or about to.
  bool busy() const;

  /// `asking` follows an `ASK` redirection.
  void enqueue(JobPtr job, bool asking = false);
  std::vector<JobPtr> take_queue();
  /// Connects or starts a round, if there are jobs and it can.
  void flush();
  /// Connects anew before the next round, which checks the server's role and name again.
  void reconnect() { stale_ = true; }

 private:
  /// Jobs that go in one call of the script.
  struct Call {
    std::vector<JobPtr> jobs;  ///< Empty once it is answered.
    bool asking = false;
  };
  struct Round {
    std::vector<Call> calls;
    std::size_t calls_away = 0;
    std::size_t jobs = 0;
  };
  struct Queued {
    JobPtr job;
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
  std::list<Round> rounds_;  ///< Those that are away.
  bool established_ = false;
  bool failing_ = false;
  bool stale_ = false;
};

}  // namespace tilegate::redis
