#include "store/redis/scan.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <set>
#include <system_error>
#include <vector>

namespace tilegate::redis {
namespace {

absl::Status resharding() {
  return absl::UnavailableError(
      "the Redis cluster is moving slots; ask again when it has finished");
}

/// The slots that each primary itself says it holds. Fails if any is on the move.
absl::StatusOr<std::vector<std::string>> settled_slots(Session& session, const Topology& topology) {
  std::vector<std::string> slots;
  for (const Address& primary : topology.primaries()) {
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

absl::Status scan_primary(Session& session, const Address& primary, const std::string& prefix,
                          VisitHash visit) {
  const std::string pattern =
      absl::StrReplaceAll(prefix, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}}) + "*";
  std::set<std::string> seen;  // A scan may name a key twice.
  std::string cursor = "0";
  do {
    const absl::StatusOr<Reply> page =
        session.call(primary, {"SCAN", cursor, "MATCH", pattern, "COUNT", "1000", "TYPE", "hash"});
    if (!page.ok()) return page.status();
    std::vector<Command> commands;
    for (const Reply& key : (*page)[1].elements) {
      if (seen.insert(key.text).second) commands.push_back({"HGETALL", key.text});
    }
    const absl::StatusOr<std::vector<Reply>> hashes = session.call_all(primary, commands);
    if (!hashes.ok()) return hashes.status();
    for (std::size_t i = 0; i < commands.size(); ++i) {
      absl::Status status = visit(commands[i][1].substr(prefix.size()), (*hashes)[i]);
      if (!status.ok()) return status;
    }
    cursor = (*page)[0].text;
  } while (cursor != "0" && !cursor.empty());
  return absl::OkStatus();
}

absl::Status scan_all(Session& session, const Topology& topology, Deployment deployment,
                      const std::string& prefix, VisitHash visit) {
  const auto slots = [&]() -> absl::StatusOr<std::vector<std::string>> {
    if (deployment != Deployment::cluster) return std::vector<std::string>();
    return settled_slots(session, topology);
  };
  const auto before = slots();
  if (!before.ok()) return before.status();
  for (const Address& primary : topology.primaries()) {
    absl::Status status = scan_primary(session, primary, prefix, visit);
    if (!status.ok()) return status;
  }
  const auto after = slots();
  if (!after.ok()) return after.status();
  return *after == *before ? absl::OkStatus() : resharding();
}

}  // namespace

absl::Status read_hashes(const Options& options, const std::string& prefix,
                         const std::string& suffix, VisitHash visit) try {
  Session session(options);
  const absl::StatusOr<Topology> topology = locate_all(session);
  if (!topology.ok()) return topology.status();
  if (suffix.empty()) return scan_all(session, *topology, options.deployment, prefix, visit);
  const std::string key = prefix + suffix;
  const Address* const primary = topology->primary_of(key);
  if (primary == nullptr) return resharding();
  const absl::StatusOr<Reply> hash = session.call(*primary, {"HGETALL", key});
  return hash.ok() ? visit(suffix, *hash) : hash.status();
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(error.what());
}

absl::StatusOr<Topology> locate_all(Session& session) {
  absl::StatusOr<Topology> topology = session.locate();
  if (!topology.ok()) return topology;
  std::size_t held = 0;
  for (const SlotRange& range : topology->ranges) held += range.last - range.first + 1;
  if (held < kSlots)
    return absl::UnavailableError("some slots of the Redis cluster have no primary");
  return topology;
}

}  // namespace tilegate::redis
