#pragma once

#include <deque>
#include <map>
#include <vector>

#include "store/redis/link.hpp"
#include "store/redis/locator.hpp"

namespace tilegate::redis {

/// Brings each operation to the primary that holds its key, through redirections and failovers, and
/// ends it at its deadline. It belongs to the thread that is running its loop.
///
/// One server is a cluster whose slots never move, so all deployments take the same path.
class Router final : Link::Owner {
 public:
  Router(EventLoop& loop, const Options& options);

  /// Operations come in the order of their deadlines, or nearly.
  void submit(const OperationPtr& operation);
  /// Acts on all that has happened. Call it before the loop blocks.
  void flush();

  bool has_operations() const { return !by_deadline_.empty(); }
  /// Whether the loop must go on running, for operations or for a server that is being looked for.
  bool busy() const;

 private:
  void on_next_step(const OperationPtr& operation) override { route(operation); }
  void on_rejected(Link& link, const OperationPtr& operation, const Reply& error) override;
  void on_trouble(Link& link) override;

  void route(const OperationPtr& operation);
  void fail(const OperationPtr& operation);
  void redirect(Link& from, const OperationPtr& operation, const Reply& error);
  void postpone(const OperationPtr& operation);
  void search();
  void search_now_and_then();
  void adopt(const Topology& topology);
  void watch_deadlines();
  Link& link_to(const Address& address);
  Link*& holder_of(const Operation& operation);

  EventLoop& loop_;
  const Options& options_;
  Locator locator_;
  TimePoint search_began_;
  Timer search_again_;
  Backoff search_backoff_;
  bool search_failed_ = false;

  std::map<Address, Link> links_;
  std::vector<Link*> slots_;  ///< Empty until the primaries are found; null where a slot has none.

  std::deque<OperationPtr> by_deadline_;
  Timer next_deadline_;
  std::vector<OperationPtr> awaiting_search_;
  std::vector<OperationPtr> postponed_;
  Timer resume_;
};

}  // namespace tilegate::redis
