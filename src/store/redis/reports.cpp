#include "store/redis/reports.hpp"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <map>
#include <optional>
#include <system_error>

#include "store/redis/diagnosis.hpp"
#include "store/redis/layout.hpp"
#include "store/redis/scan.hpp"
#include "store/redis/session.hpp"

namespace tilegate::redis {
namespace {

/// None if a hash tag in the prefix keeps every key on another primary.
std::optional<std::string> key_held_by(const Address& primary, const Topology& topology,
                                       const Layout& layout) {
  for (std::size_t number = 0; number < kSlots; ++number) {
    std::string key = layout.consumer_prefix() + std::to_string(number);
    const Address* const holder = topology.primary_of(key);
    if (holder != nullptr && *holder == primary) return key;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<StoreHealth> read_health(const Options& options) try {
  Session session(options);
  const absl::StatusOr<Topology> topology = locate_all(session);
  if (!topology.ok()) return topology.status();

  const Layout layout(options);
  std::vector<std::string> shards(layout.shard_count());
  std::map<Address, std::vector<Command>> questions;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    shards[i] = layout.shard_key(i);
    if (const Address* primary = topology->primary_of(shards[i]))
      questions[*primary].push_back({"HLEN", shards[i]});
  }

  Occupancy anonymous{0, layout.shard_count() * layout.shard_capacity()};
  for (const auto& [primary, commands] : questions) {
    const absl::StatusOr<std::vector<Reply>> replies = session.call_all(primary, commands);
    if (!replies.ok()) return replies.status();
    for (const Reply& reply : *replies) anonymous.used += static_cast<std::uint64_t>(reply.integer);
  }
  StoreHealth health = {std::nullopt, anonymous, true};
  for (const Address& primary : topology->primaries()) {
    if (const std::optional<std::string> key = key_held_by(primary, *topology, layout)) {
      absl::Status runs = try_script(options, primary, *key, health.findings);
      if (!runs.ok()) return runs;
    }
    diagnose(options, primary, health.findings);
  }
  return health;
} catch (const std::system_error& error) {
  return absl::ResourceExhaustedError(error.what());
}

absl::StatusOr<std::vector<Usage>> read_meters(const Options& options, Month month,
                                               const std::string& id) {
  const std::string key_prefix = Layout(options).consumer_prefix();
  const std::string field_prefix = Layout::meter_field(month, "");
  std::vector<Usage> meters;
  const auto add = [&](std::string_view consumer, const Reply& hash) {
    for (std::size_t field = 0; field < hash.elements.size(); field += 2) {
      if (!absl::StartsWith(hash[field].text, field_prefix)) continue;
      Usage meter{std::string(consumer), hash[field].text.substr(field_prefix.size())};
      if (!absl::SimpleAtoi(hash[field + 1].text, &meter.used)) {
        return absl::DataLossError(
            fmt::format("in Redis, the field {} of {}{} is not a whole number", hash[field].text,
                        key_prefix, consumer));
      }
      if (meter.used != 0) meters.push_back(std::move(meter));
    }
    return absl::OkStatus();
  };
  if (absl::Status status = read_hashes(options, key_prefix, id, add); !status.ok()) return status;
  return meters;
}

}  // namespace tilegate::redis
