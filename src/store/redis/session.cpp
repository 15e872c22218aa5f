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

absl::Status Session::call_each(const Address& server, const std::vector<Command>& commands,
                                std::vector<Reply>& replies) {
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

  const std::size_t expected = replies.size() + commands.size();
  for (const Command& command : commands) {
    connection.send(command, [&](const Reply& reply) { replies.push_back(reply); });
  }
  connection.flush();
  while (failure_.ok() && replies.size() < expected) loop_.run_one();
  if (!failure_.ok()) connection.close();
  return failure_;
}

absl::StatusOr<std::vector<Reply>> Session::call_all(const Address& server,
                                                     const std::vector<Command>& commands) {
  std::vector<Reply> replies;
  absl::Status status = call_each(server, commands, replies);
  for (const Reply& reply : replies) {
    if (reply.is_error) return error_of(server, reply);
  }
  if (!status.ok()) return status;
  return replies;
}

absl::Status error_of(const Address& server, const Reply& error) {
  return absl::UnavailableError(fmt::format("Redis at {}: {}", server.to_string(), error.text));
}

absl::StatusOr<Reply> Session::call(const Address& server, const Command& command) {
  absl::StatusOr<std::vector<Reply>> replies = call_all(server, {command});
  if (!replies.ok()) return replies.status();
  return std::move(replies->front());
}

}  // namespace tilegate::redis
