#include "store/redis/history.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <optional>
#include <system_error>
#include <utility>

#include "store/history/row_text.hpp"
#include "store/mutex.hpp"
#include "store/process.hpp"
#include "store/redis/layout.hpp"
#include "store/redis/scan.hpp"
#include "store/redis/script.hpp"

namespace tilegate::redis {
namespace {

using detail::HistoryEntry;

/// Redis answers no charge while it works on these, so they should take it about a millisecond.
constexpr std::size_t kHistoryRowsAtOnce = 100;

/// One call of the script.
struct HistoryCall {
  std::string key;
  std::vector<HistoryEntry> entries;
};

/// One process's connections. After a failure it must be replaced, which finds the primaries anew.
class HistoryWriter {
 public:
  explicit HistoryWriter(const Options& options) : options_(options), session_(options) {}

  /// Empties each call that Redis has run, or may have run.
  absl::Status send(std::vector<HistoryCall>& calls) {
    if (!topology_.ok()) topology_ = session_.locate();
    if (!topology_.ok()) return topology_.status();
    absl::Status result;
    std::map<Address, std::vector<HistoryCall*>> by_primary;
    for (HistoryCall& call : calls) {
      if (const Address* primary = topology_->primary_of(call.key)) {
        by_primary[*primary].push_back(&call);
      } else {
        result = absl::UnavailableError("some slots of the Redis cluster have no primary");
      }
    }
    for (const auto& [primary, own] : by_primary) result.Update(send_to(primary, own));
    return result;
  }

 private:
  absl::Status send_to(const Address& primary, const std::vector<HistoryCall*>& calls) {
    // A session ends at its first failure, and one node that is down must not hold up the others.
    Session& session = sessions_.try_emplace(primary, options_).first->second;
    // This loads the script. It also finds a dead connection before any rows are in doubt.
    // Some managed services refuse a script that names no key.
    absl::Status status =
        session.call(primary, {"EVAL", kHistoryScript, "1", calls.front()->key}).status();
    absl::Status first_error;
    for (auto next = calls.begin(); status.ok() && next != calls.end();) {
      std::vector<HistoryCall*> batch;
      for (std::size_t rows = 0; rows < kHistoryRowsAtOnce && next != calls.end(); ++next) {
        rows += (*next)->entries.size();
        batch.push_back(*next);
      }
      status = send_batch(session, primary, batch, first_error);
    }
    status.Update(first_error);
    return status;
  }

  /// Fails only if the connection does. An error for one key, as while its slot moves, goes to
  /// `first_error`.
  static absl::Status send_batch(Session& session, const Address& primary,
                                 const std::vector<HistoryCall*>& batch,
                                 absl::Status& first_error) {
    std::deque<std::string> texts;
    std::vector<Command> commands;
    commands.reserve(batch.size());
    for (const HistoryCall* call : batch) commands.push_back(command_of(*call, texts));
    std::vector<Reply> replies;
    absl::Status status = session.call_each(primary, commands, replies);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const bool has_failed = i < replies.size() && replies[i].is_error;
      if (has_failed) first_error.Update(error_of(primary, replies[i]));
      // A script that fails on its way may have added some rows.
      if (!has_failed || replies[i].error_code() == "ERR") batch[i]->entries.clear();
    }
    return status;
  }

  /// `texts` keeps what the command has views of.
  static Command command_of(const HistoryCall& call, std::deque<std::string>& texts) {
    const HistoryEntry& first = call.entries.front();
    const UnixSeconds day = absl::ToUnixSeconds(absl::FromCivil(first.day, absl::UTCTimeZone()));
    Command command = {"EVALSHA", kHistoryScriptSha1, "1", call.key};
    command.emplace_back(texts.emplace_back(std::to_string(meter_expiry(first.period) - day)));
    command.emplace_back(texts.emplace_back(std::to_string(detail::kMostUnlistedLayers)));
    for (const HistoryEntry& entry : call.entries) {
      command.emplace_back(texts.emplace_back(detail::row_name(entry)));
      command.emplace_back(texts.emplace_back(detail::counts_text(entry.counts)));
      command.emplace_back(entry.listed ? "1" : "0");
    }
    return command;
  }

  const Options& options_;
  Session session_;  // Finds the primaries.
  absl::StatusOr<Topology> topology_;
  std::map<Address, Session> sessions_;
};

class RedisHistory final : public detail::HistoryStore {
 public:
  explicit RedisHistory(Options options) : options_(std::move(options)) {}

  absl::Status add(std::vector<HistoryEntry>& entries) override {
    std::vector<HistoryCall> calls = calls_for(std::exchange(entries, {}));
    absl::Status status = send(calls);
    for (HistoryCall& call : calls) {
      std::move(call.entries.begin(), call.entries.end(), std::back_inserter(entries));
    }
    return status;
  }

  absl::Status read(Month period, const std::string& consumer, Visit visit) override {
    const auto read_rows = [&](std::string_view id, const Reply& hash) {
      HistoryEntry entry;
      entry.period = period;
      entry.consumer = id;
      for (std::size_t field = 0; field < hash.elements.size(); field += 2) {
        const auto counts = detail::read_counts(hash[field + 1].text);
        if (!counts || !detail::read_row_name(hash[field].text, entry)) continue;
        entry.counts = *counts;
        visit(entry);
      }
      return absl::OkStatus();
    };
    return read_hashes(options_, layout_.history_prefix(period), consumer, read_rows);
  }

 private:
  struct Connected {
    detail::Mutex mutex;
    std::optional<HistoryWriter> writer ABSL_GUARDED_BY(mutex);
  };

  std::vector<HistoryCall> calls_for(std::vector<HistoryEntry> entries) const {
    std::vector<HistoryCall> calls;
    std::map<std::string, std::size_t> latest_of_key;
    for (HistoryEntry& entry : entries) {
      const auto [latest, is_new] =
          latest_of_key.try_emplace(layout_.history_prefix(entry.period) + entry.consumer);
      if (is_new || calls[latest->second].entries.size() == kHistoryRowsAtOnce) {
        latest->second = calls.size();
        calls.push_back({latest->first, {}});
      }
      calls[latest->second].entries.push_back(std::move(entry));
    }
    return calls;
  }

  absl::Status send(std::vector<HistoryCall>& calls) {
    Connected& own = connected_.get(std::make_shared<Connected>);
    const detail::MutexLock lock(own.mutex);
    absl::Status status;
    // Old connections may have been closed while they were idle, so new ones get a try too.
    for (int tries = own.writer ? 2 : 1; tries > 0; --tries) {
      try {
        status = (own.writer ? *own.writer : own.writer.emplace(options_)).send(calls);
      } catch (const std::system_error& error) {
        status = absl::ResourceExhaustedError(error.what());
      }
      if (status.ok()) break;
      own.writer.reset();
      const auto is_done = [](const HistoryCall& call) { return call.entries.empty(); };
      calls.erase(std::remove_if(calls.begin(), calls.end(), is_done), calls.end());
      if (calls.empty()) break;
    }
    return status;
  }

  const Options options_;
  const Layout layout_{options_};
  detail::PerProcess<Connected> connected_;
};

}  // namespace

std::shared_ptr<detail::HistoryStore> make_history(const Options& options) {
  return std::make_shared<RedisHistory>(options);
}

}  // namespace tilegate::redis
