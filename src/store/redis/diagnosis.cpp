#include "store/redis/diagnosis.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>

#include "store/redis/layout.hpp"
#include "store/redis/request.hpp"
#include "store/redis/script.hpp"
#include "store/redis/session.hpp"

namespace tilegate::redis {
namespace {

/// The fields of `INFO`.
using ServerInfo = std::map<std::string, std::string>;

ServerInfo parse_info(const std::string& text) {
  ServerInfo info;
  for (const auto line : absl::StrSplit(text, "\r\n")) {
    info.insert(absl::StrSplit(line, absl::MaxSplits(':', 1)));
  }
  return info;
}

HealthFinding check_eviction(ServerInfo& info) {
  const std::string& policy = info["maxmemory_policy"];
  HealthFinding found = {"eviction", Health::ok, "maxmemory-policy is " + policy,
                         "set `maxmemory-policy noeviction`, and keep caches in another Redis"};
  if (policy == "volatile-ttl") {
    found.health = Health::warning;
    found.detail += ", which drops buckets and short quotas when memory is short";
  } else if (policy != "noeviction") {
    found.health = Health::failure;
    found.detail += ", which drops quotas and bills when memory is short";
  }
  if (const std::int64_t evicted = number_in(info["evicted_keys"]); evicted > 0) {
    found.health = std::max(found.health, Health::warning);
    found.detail += fmt::format("; {} keys have been evicted", evicted);
  }
  return found;
}

HealthFinding check_memory(ServerInfo& info) {
  const std::int64_t used = number_in(info["used_memory"]);
  const std::int64_t most = number_in(info["maxmemory"]);
  if (most <= 0) return {"memory", Health::ok, info["used_memory_human"] + " used, with no limit"};
  const double percent = 100 * static_cast<double>(used) / static_cast<double>(most);
  const Health near = percent >= 75 ? Health::warning : Health::ok;
  return {"memory", percent >= 90 ? Health::failure : near,
          fmt::format("{} of {} used", info["used_memory_human"], info["maxmemory_human"]),
          "raise `maxmemory`: a full Redis takes no charge"};
}

HealthFinding check_persistence(ServerInfo& info, absl::FunctionRef<bool()> takes_no_snapshots) {
  if (info["aof_last_write_status"] == "err" || info["rdb_last_bgsave_status"] == "err") {
    return {"persistence", Health::failure, "its last write to the disk failed",
            "see its log, and free the disk"};
  }
  if (info["aof_enabled"] == "1") return {"persistence", Health::ok, "it has an append-only file"};
  return {"persistence", Health::warning,
          takes_no_snapshots() ? "no persistence: a restart loses every quota and bill"
                               : "no append-only file: a crash loses all since its last snapshot",
          "set `appendonly yes`"};
}

HealthFinding check_clock(Session& session, const Address& server) {
  const SystemClock clock;
  const Micros sent = clock.now().wall;
  const absl::StatusOr<Reply> time = session.call(server, {"TIME"});
  const Micros round_trip = clock.now().wall - sent;
  if (!time.ok()) {
    return {"clock", Health::warning, std::string(time.status().message()), "run this again"};
  }
  const auto part = [&](std::size_t index) {
    return std::clamp<std::int64_t>(number_in((*time)[index].text), 0, INT64_MAX / kSecond / 2);
  };
  const Micros theirs = part(0) * kSecond + part(1);
  const Micros skew = theirs - (sent + round_trip / 2);
  const Micros at_least = std::abs(skew) - round_trip / 2;
  const Health near = at_least >= 2 * kSecond ? Health::warning : Health::ok;
  return {"clock", at_least >= kClockTolerance ? Health::failure : near,
          fmt::format("its clock is {:.3f} s {} this host's; a round trip took {:.1f} ms",
                      static_cast<double>(std::abs(skew)) / kSecond,
                      skew < 0 ? "behind" : "ahead of", static_cast<double>(round_trip) / 1000),
          "run NTP on every host: a host whose clock is ahead starts each period early"};
}

}  // namespace

absl::Status try_script(const Options& options, const Address& server, const std::string& key,
                        std::vector<HealthFinding>& findings) {
  Session session(options);
  const absl::StatusOr<Reply> reply = session.call(server, {"EVAL", kScript, "1", key});
  if (!reply.ok()) return reply.status();
  if (options.clock == BucketClock::redis && Answers(reply->text).redis_clock() == 0) {
    findings.push_back({"script_clock", Health::failure,
                        server.to_string() + ": it refuses TIME in a script, so every charge fails",
                        "allow this user TIME, or add `clock=wall` to the URL"});
  }
  if (options.deployment == Deployment::cluster) return absl::OkStatus();

  // A batch has the keys of several owners.
  const Layout layout(options);
  absl::Status batch =
      session.call(server, {"EVAL", kScript, "2", key, layout.shard_key(0)}).status();
  if (!absl::StrContains(batch.message(), "CROSSSLOT")) return batch;
  findings.push_back({"sharding", Health::failure,
                      server.to_string() + ": it has shards behind one address, so charges fail "
                                           "when several are sent together",
                      "use redis+cluster:// if it offers that, or else keep all keys on one shard "
                      "with `prefix={tilegate}:` in the URL"});
  return absl::OkStatus();
}

std::vector<HealthFinding> check_info(const std::string& text,
                                      absl::FunctionRef<bool()> takes_no_snapshots) {
  ServerInfo info = parse_info(text);
  return {check_eviction(info), check_memory(info), check_persistence(info, takes_no_snapshots)};
}

void diagnose(const Options& options, const Address& server, std::vector<HealthFinding>& findings) {
  const auto add = [&](HealthFinding found) {
    found.detail = fmt::format("{}: {}", server.to_string(), found.detail);
    findings.push_back(std::move(found));
  };
  if (const absl::StatusOr<Reply> text = Session(options).call(server, {"INFO"}); text.ok()) {
    const auto takes_no_snapshots = [&] {
      const absl::StatusOr<Reply> save = Session(options).call(server, {"CONFIG", "GET", "save"});
      return save.ok() && (*save)[1].text.empty();
    };
    for (HealthFinding& found : check_info(text->text, takes_no_snapshots)) add(std::move(found));
  } else {
    findings.push_back(
        {"settings", Health::warning, std::string(text.status().message()),
         "allow this user INFO, or see for yourself to `maxmemory-policy noeviction` "
         "and `appendonly yes`"});
  }
  Session session(options);
  session.call(server, {"TIME"}).IgnoreError();  // Connects, which is no part of the round trip.
  add(check_clock(session, server));
}

}  // namespace tilegate::redis
