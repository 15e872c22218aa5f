#include "store/redis/session.hpp"

#include <fmt/format.h>

#include <utility>

#include "store/redis/locator.hpp"

namespace tilegate::redis {

absl::StatusOr<Topology> Session::locate() {
  Locator locator(loop_, options_);
  locator.search();
  while (locator.searching()) loop_.run_one();
  return *locator.take_result();
}

absl::StatusOr<std::vector<Reply>> Session::call_all(const Address& server,
                                                     const std::vector<Command>& commands) {
  Connection::Events events;
  events.ready = [] {};
  events.lost = [this](const std::string& why) { failure_.Update(absl::UnavailableError(why)); };
  Connection& connection =
      connections_
          .try_emplace(server, loop_, options_, server, Connection::Purpose::counters, events)
          .first->second;
  if (!connection.is_open()) connection.open();
  while (failure_.ok() && !connection.is_ready()) loop_.run_one();
  if (!failure_.ok()) return failure_;

  std::vector<Reply> replies;
  for (const Command& command : commands) {
    connection.send(command, [&](const Reply& reply) {
      replies.push_back(reply);
      if (reply.is_error)
        events.lost(fmt::format("Redis at {}: {}", server.to_string(), reply.text));
    });
  }
  connection.flush();
  while (failure_.ok() && replies.size() < commands.size()) loop_.run_one();
  if (failure_.ok()) return replies;
  connection.close();
  return failure_;
}

absl::StatusOr<Reply> Session::call(const Address& server, const Command& command) {
  absl::StatusOr<std::vector<Reply>> replies = call_all(server, {command});
  if (!replies.ok()) return replies.status();
  return std::move(replies->front());
}

}  // namespace tilegate::redis
