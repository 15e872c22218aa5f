#pragma once

#include <deque>
#include <map>
#include <vector>

#include "store/redis/link.hpp"
#include "store/redis/locator.hpp"

namespace tilegate::redis {

/// Brings each job to the primary that holds its key, through redirections and failovers, and ends
/// it at its deadline. It belongs to the thread that is running its loop.
///
/// One server is a cluster whose slots never move, so all deployments take the same path.
class Router final : Link::Owner {
 public:
  Router(EventLoop& loop, const Options& options);

  /// Jobs come in the order of their deadlines, or nearly.
  void submit(const JobPtr& job);
  /// Acts on all that has happened. Call it before the loop blocks.
  void flush();

  bool has_jobs() const { return !by_deadline_.empty(); }
  /// Whether the loop must go on running, for jobs or for a server that is being looked for.
  bool busy() const;

 private:
  void on_next_step(const JobPtr& job) override { route(job); }
  void on_rejected(Link& link, const JobPtr& job, const Reply& error) override;
  void on_trouble(Link& link) override;

  void route(const JobPtr& job);
  void fail(const JobPtr& job);
  void redirect(Link& from, const JobPtr& job, const Reply& error);
  void postpone(const JobPtr& job);
  void search();
  void search_now_and_then();
  void adopt(const Topology& topology);
  void watch_deadlines();
  Link& link_to(const Address& address);
  Link*& holder_of(const Job& job);

  EventLoop& loop_;
  const Options& options_;
  Locator locator_;
  TimePoint search_began_;
  Timer search_again_;
  Backoff search_backoff_;
  bool search_failed_ = false;

  std::map<Address, Link> links_;
  std::vector<Link*> slots_;  ///< Empty until the primaries are found; null where a slot has none.

  std::deque<JobPtr> by_deadline_;
  Timer next_deadline_;
  std::vector<JobPtr> awaiting_search_;
  std::vector<JobPtr> postponed_;
  Timer resume_;
};

}  // namespace tilegate::redis
