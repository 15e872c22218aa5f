#include "store/redis/reports.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <map>
#include <set>
#include <system_error>

#include "store/redis/diagnosis.hpp"
#include "store/redis/layout.hpp"
#include "store/redis/script.hpp"
#include "store/redis/session.hpp"

namespace tilegate::redis {
namespace {

std::set<Address> primaries_of(const Topology& topology) {
  std::set<Address> primaries;
  for (const SlotRange& range : topology.ranges) primaries.insert(range.primary);
  return primaries;
}

/// The primaries, if they hold every slot between them.
absl::StatusOr<Topology> locate_all(Session& session) {
  absl::StatusOr<Topology> topology = session.locate();
  if (!topology.ok()) return topology;
  std::size_t held = 0;
  for (const SlotRange& range : topology->ranges) held += range.last - range.first + 1;
  if (held < kSlots)
    return absl::UnavailableError("some slots of the Redis cluster have no primary");
  return topology;
}

absl::Status resharding() {
  return absl::UnavailableError(
      "the Redis cluster is moving slots; ask again when it has finished");
}

/// The slots that each primary itself says it holds. Fails if any is on the move.
absl::StatusOr<std::vector<std::string>> settled_slots(Session& session, const Topology& topology) {
  std::vector<std::string> slots;
  for (const Address& primary : primaries_of(topology)) {
    const absl::StatusOr<Reply> nodes = session.call(primary, {"CLUSTER", "NODES"});
    if (!nodes.ok()) return nodes.status();
    for (const auto line : absl::StrSplit(nodes->text, '\n')) {
      if (!absl::StrContains(line, " myself,")) continue;
      slots.emplace_back(line.substr(line.rfind("connected") + 1));
      if (absl::StrContains(slots.back(), "[")) return resharding();
    }
  }
  return slots;
}

class MeterReader {
 public:
  MeterReader(Session& session, const Layout& layout, Month month)
      : session_(session),
        key_prefix_(layout.consumer_prefix()),
        field_prefix_(Layout::meter_field(month, "")) {}

  absl::Status scan(const Address& primary) {
    const std::string pattern =
        absl::StrReplaceAll(key_prefix_,
                            {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}}) +
        "*";
    std::string cursor = "0";
    do {
      const absl::StatusOr<Reply> page = session_.call(
          primary, {"SCAN", cursor, "MATCH", pattern, "COUNT", "1000", "TYPE", "hash"});
      if (!page.ok()) return page.status();
      if (absl::Status status = read(primary, (*page)[1]); !status.ok()) return status;
      cursor = (*page)[0].text;
    } while (cursor != "0" && !cursor.empty());
    return absl::OkStatus();
  }

  std::vector<Usage> take_usage() { return std::move(usage_); }

 private:
  absl::Status read(const Address& primary, const Reply& keys) {
    std::vector<Command> commands;
    for (const Reply& key : keys.elements) {
      // A scan may name a key twice.
      if (seen_.insert(key.text).second) commands.push_back({"HGETALL", key.text});
    }
    const absl::StatusOr<std::vector<Reply>> hashes = session_.call_all(primary, commands);
    if (!hashes.ok()) return hashes.status();
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const Reply& hash = (*hashes)[i];
      for (std::size_t field = 0; field < hash.elements.size(); field += 2) {
        if (!absl::StartsWith(hash[field].text, field_prefix_)) continue;
        Usage usage{std::string(commands[i][1].substr(key_prefix_.size())),
                    hash[field].text.substr(field_prefix_.size())};
        if (!absl::SimpleAtoi(hash[field + 1].text, &usage.used)) {
          return absl::DataLossError(
              fmt::format("in Redis, the field {} of {} is not a whole number", hash[field].text,
                          commands[i][1]));
        }
        if (usage.used != 0) usage_.push_back(std::move(usage));
      }
    }
    return absl::OkStatus();
  }

  Session& session_;
  std::string key_prefix_;
  std::string field_prefix_;
  std::set<std::string> seen_;
  std::vector<Usage> usage_;
};

absl::StatusOr<std::vector<Usage>> read_usage(const Options& options, Month month) {
  Session session(options);
  const absl::StatusOr<Topology> topology = locate_all(session);
  if (!topology.ok()) return topology.status();
  const auto slots = [&]() -> absl::StatusOr<std::vector<std::string>> {
    if (options.deployment != Deployment::cluster) return std::vector<std::string>();
    return settled_slots(session, *topology);
  };

  const auto before = slots();
  if (!before.ok()) return before.status();
  MeterReader meters(session, Layout(options), month);
  for (const Address& primary : primaries_of(*topology)) {
    if (absl::Status status = meters.scan(primary); !status.ok()) return status;
  }
  const auto after = slots();
  if (!after.ok()) return after.status();
  if (*after != *before) return resharding();
  return meters.take_usage();
}

absl::StatusOr<StoreHealth> read_health(const Options& options) {
  Session session(options);
  const absl::StatusOr<Topology> topology = locate_all(session);
  if (!topology.ok()) return topology.status();

  const Layout layout(options);
  std::vector<std::string> shards(layout.shard_count());
  for (std::size_t i = 0; i < shards.size(); ++i) shards[i] = layout.shard_key(i);
  std::map<Address, std::vector<Command>> questions;
  for (const SlotRange& range : topology->ranges) {
    std::vector<Command>& commands = questions[range.primary];
    if (commands.empty()) commands.push_back({"EVAL", kScript, "0"});
    for (const std::string& shard : shards) {
      const std::size_t slot = slot_of(shard);
      if (range.first <= slot && slot <= range.last) commands.push_back({"HLEN", shard});
    }
  }

  Occupancy anonymous{0, layout.shard_count() * layout.shard_capacity()};
  for (const auto& [primary, commands] : questions) {
    const absl::StatusOr<std::vector<Reply>> replies = session.call_all(primary, commands);
    if (!replies.ok()) return replies.status();
    for (const Reply& reply : *replies) anonymous.used += static_cast<std::uint64_t>(reply.integer);
  }
  StoreHealth health = {std::nullopt, anonymous, true};
  for (const Address& primary : primaries_of(*topology))
    diagnose(options, primary, health.findings);
  return health;
}

}  // namespace

absl::StatusOr<std::vector<Usage>> Reports::usage(Month month) try {
  return read_usage(options_, month);
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(error.what());
}

absl::StatusOr<StoreHealth> Reports::health() try {
  return read_health(options_);
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(error.what());
}

}  // namespace tilegate::redis
