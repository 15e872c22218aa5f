#include "store/redis/locator.hpp"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

namespace tilegate::redis {

Locator::Locator(EventLoop& loop, const Options& options)
    : loop_(loop), options_(options), ask_next_(loop, [this] { ask_next(); }) {
  for (const Address& address : options.addresses) {
    if (std::count(candidates_.begin(), candidates_.end(), address) == 0) {
      candidates_.push_back(address);
    }
  }
}

void Locator::search() {
  if (searching_) return;
  if (options_.deployment == Deployment::single) {
    result_ = Topology::of_one(options_.addresses.front());
    return;
  }
  if (std::exchange(distrusted_, false)) {
    std::rotate(candidates_.begin(), candidates_.begin() + 1, candidates_.end());
  }
  for (auto entry = connections_.begin(); entry != connections_.end();) {
    entry = entry->first == candidates_.front() ? std::next(entry) : connections_.erase(entry);
  }
  searching_ = true;
  asked_ = 0;
  failures_.clear();
  ask_next();
}

std::optional<absl::StatusOr<Topology>> Locator::take_result() {
  return std::exchange(result_, std::nullopt);
}

void Locator::ask_next() {
  if (asked_ == candidates_.size()) return;
  Connection& connection = connection_to(candidates_[asked_++]);
  connection.is_ready() ? ask(connection) : connection.open();
  ask_next_.set(steady_now() + std::min<Duration>(options_.deadline / 4, std::chrono::seconds(1)));
}

void Locator::ask(Connection& connection) {
  connection.send(options_.deployment == Deployment::cluster
                      ? Command{"CLUSTER", "SLOTS"}
                      : Command{"SENTINEL", "get-master-addr-by-name", options_.primary_name},
                  [this, &connection](const Reply& reply) { on_answer(connection, reply); });
  connection.flush();
}

void Locator::on_answer(Connection& connection, const Reply& reply) {
  const bool cluster = options_.deployment == Deployment::cluster;
  const Address& asked = connection.address();
  Topology topology = cluster ? read_cluster_slots(reply, asked) : read_sentinel_answer(reply);
  if (topology.ranges.empty()) {
    connection.close();
    const std::string ignorance =
        cluster ? "it knows no slots" : "it knows no primary named " + options_.primary_name;
    return on_failure(
        fmt::format("Redis at {}: {}", asked.to_string(), reply.is_error ? reply.text : ignorance));
  }

  // The URL's own addresses stay on the list, in case every node that is known now goes away.
  std::vector<Address> known = options_.addresses;
  known.insert(known.end(), topology.nodes.begin(), topology.nodes.end());
  std::sort(known.begin(), known.end());
  known.erase(std::unique(known.begin(), known.end()), known.end());
  std::rotate(known.begin(), std::lower_bound(known.begin(), known.end(), asked), known.end());
  candidates_ = std::move(known);

  for (auto& [address, other] : connections_) {
    if (&other != &connection) other.close();
  }
  ask_next_.cancel();
  searching_ = false;
  result_ = std::move(topology);
}

void Locator::on_failure(const std::string& reason) {
  if (!searching_) return;
  failures_.push_back(reason);
  if (failures_.size() < candidates_.size()) return ask_next();
  ask_next_.cancel();
  searching_ = false;
  result_ = absl::UnavailableError(absl::StrJoin(failures_, "; "));
}

Connection& Locator::connection_to(const Address& address) {
  Connection::Events events;
  events.ready = [this, address] { ask(connections_.at(address)); };
  events.lost = [this](const std::string& reason) { on_failure(reason); };
  return connections_
      .try_emplace(address, loop_, options_, address, Connection::Purpose::discovery,
                   std::move(events))
      .first->second;
}

}  // namespace tilegate::redis
