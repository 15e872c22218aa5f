#pragma once

#include <absl/status/statusor.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/redis/connection.hpp"
#include "store/redis/topology.hpp"

namespace tilegate::redis {

/// Finds the primaries, by asking the sentinels or the nodes of a cluster in turn.
///
/// One that is slow to answer keeps its chance while the next is asked, so a dead server at the
/// head of the list costs a call only part of its deadline.
class Locator {
 public:
  Locator(EventLoop& loop, const Options& options);

  /// Begins a search, unless one is under way. It starts with the server that answered last.
  void search();
  /// Lets the next search start with another server, because the last answer led nowhere.
  void distrust() { distrusted_ = true; }
  bool searching() const { return searching_; }

  /// The result of a search that has ended, once.
  std::optional<absl::StatusOr<Topology>> take_result();

 private:
  void ask_next();
  void ask(Connection& connection);
  void on_answer(Connection& connection, const Reply& reply);
  void on_failure(const std::string& reason);
  Connection& connection_to(const Address& address);

  EventLoop& loop_;
  const Options& options_;
  std::vector<Address> candidates_;  ///< In the order of asking.
  std::map<Address, Connection> connections_;
  Timer ask_next_;
  bool searching_ = false;
  bool distrusted_ = false;
  std::size_t asked_ = 0;
  std::vector<std::string> failures_;
  std::optional<absl::StatusOr<Topology>> result_;
};

}  // namespace tilegate::redis
