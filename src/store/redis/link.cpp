#include "store/redis/link.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "store/redis/script.hpp"

namespace tilegate::redis {
namespace {

// A call holds up all of Redis's clients while it runs, and a round must end well within a
// deadline.
constexpr std::size_t kMostOperationsInCall = 64;
constexpr std::size_t kMostOperationsInRound = 256;
// With fewer operations, an extra call costs more than overlapping saves.
constexpr std::size_t kLeastOperationsToOverlap = 8;

/// Puts an operation after one that it repeats, if it can without passing another on its key; else
/// last.
void join(std::vector<OperationPtr>& operations, OperationPtr operation) {
  const Request& request = operation->request();
  auto place = operations.end();
  if (request.may_repeat()) {
    const auto met =
        std::find_if(operations.rbegin(), operations.rend(), [&](const OperationPtr& other) {
          return request.repeats(other->request()) || request.keys[0] == other->request().keys[0];
        });
    if (met != operations.rend() && request.repeats((*met)->request())) place = met.base();
  }
  operations.insert(place, std::move(operation));
}

}  // namespace

Link::Link(EventLoop& loop, const Options& options, const Address& address, Owner& owner)
    : owner_(owner),
      one_key_a_call_(options.deployment == Deployment::cluster),
      connection_(loop, options, address, Connection::Purpose::counters,
                  {[this] {
                     established_ = true;
                     failing_ = false;
                     backoff_.reset();
                   },
                   [this] { report_trouble(); }, [this](const std::string&) { on_lost(); }}),
      retry_(loop, [this] { connection_.open(); }) {}

bool Link::busy() const { return in_round() || failing_ || connection_.is_open() != established_; }

void Link::enqueue(OperationPtr operation, bool asking) {
  queue_.push_back({std::move(operation), asking});
}

void Link::move_queue_to(std::vector<OperationPtr>& operations) {
  for (Queued& queued : queue_) operations.push_back(std::move(queued.operation));
  queue_.clear();
}

bool Link::may_start_round() const {
  if (queue_.empty() || failing_) return false;
  return rounds_.empty() ||
         (rounds_.size() == 1 && !stale_ &&
          queue_.size() >= std::max(kLeastOperationsToOverlap, rounds_.front().operations / 2));
}

void Link::flush() {
  if (!may_start_round()) return;
  if (std::exchange(stale_, false)) {
    connection_.close();
    established_ = false;
  }
  if (!connection_.is_open()) connection_.open();
  if (!established_) return;

  do {
    Round gathered = gather_round();
    if (gathered.calls.empty()) return;
    Round& round = rounds_.emplace_back(std::move(gathered));
    for (Call& call : round.calls) send(round, call, false);
    connection_.flush();
  } while (may_start_round());
}

Link::Round Link::gather_round() {
  const std::size_t in_flight = rounds_.empty() ? 0 : rounds_.front().operations;
  const std::size_t half = (in_flight + queue_.size() + 1) / 2;
  const std::size_t most =
      half < kLeastOperationsToOverlap ? queue_.size() : std::min(half, kMostOperationsInRound);
  Round round;
  absl::flat_hash_map<std::pair<std::string_view, bool>, std::size_t> open_calls;
  const TimePoint now = steady_now();
  while (round.operations < most && !queue_.empty()) {
    auto [operation, asking] = std::move(queue_.front());
    queue_.pop_front();
    if (operation->deadline() <= now) operation->abandon();
    if (operation->finished()) continue;

    const std::string_view group =
        one_key_a_call_ ? operation->request().keys[0] : std::string_view();
    const auto [entry, is_new] = open_calls.try_emplace({group, asking}, 0);
    if (is_new || round.calls[entry->second].operations.size() == kMostOperationsInCall) {
      entry->second = round.calls.size();
      round.calls.push_back({{}, asking});
    }
    join(round.calls[entry->second].operations, std::move(operation));
    ++round.operations;
  }
  return round;
}

void Link::send(Round& round, Call& call, bool with_source) {
  Command command = {with_source ? "EVAL" : "EVALSHA", with_source ? kScript : kScriptSha1, ""};
  command.reserve(command.size() + call.operations.size() * (kMaxClaims + 1));
  for (const OperationPtr& operation : call.operations) {
    command.insert(command.end(), operation->request().keys.begin(),
                   operation->request().keys.end());
  }
  const std::string key_count = std::to_string(command.size() - 3);
  command[2] = key_count;
  const Request* previous = nullptr;
  for (const OperationPtr& operation : call.operations) {
    const Request& request = operation->request();
    const bool repeats = previous != nullptr && request.repeats(*previous);
    command.push_back(repeats ? request.price() : request.argument);
    previous = &request;
    operation->sent();
  }

  if (call.asking) connection_.send({"ASKING"}, [](const Reply&) {});
  connection_.send(command, [this, &round, &call, with_source](const Reply& reply) {
    on_reply(round, call, reply, with_source);
  });
  ++round.calls_in_flight;
}

void Link::on_reply(Round& round, Call& call, const Reply& reply, bool with_source) {
  failing_ = false;
  std::vector<OperationPtr> operations = std::exchange(call.operations, {});
  const bool lacks_script = reply.error_code() == "NOSCRIPT" && !with_source;
  if (lacks_script) {
    std::copy_if(operations.begin(), operations.end(), std::back_inserter(call.operations),
                 [](const OperationPtr& operation) { return !operation->finished(); });
    if (!call.operations.empty()) send(round, call, true);
  }
  --round.calls_in_flight;
  rounds_.remove_if([](const Round& each) { return each.calls_in_flight == 0; });
  if (lacks_script) return;

  Answers answers(reply.text);
  for (const OperationPtr& operation : operations) {
    const std::string_view answer = answers.next();
    if (operation->finished()) continue;
    if (reply.is_error) {
      operation->rejected();
      owner_.on_rejected(*this, operation, reply);
      continue;
    }
    operation->answered(answer, answers.redis_clock());
    if (!operation->finished()) owner_.on_next_step(operation);
  }
}

void Link::on_lost() {
  // What was in flight may have been carried out, so it is never sent again.
  for (const Round& round : std::exchange(rounds_, {})) {
    for (const Call& call : round.calls) {
      for (const OperationPtr& operation : call.operations) operation->abandon();
    }
  }
  // A server closes idle connections in good health. The next operation finds out whether it is
  // there.
  if (std::exchange(established_, false) && !failing_) return;
  retry_.set(backoff_.next_attempt());
  report_trouble();
}

void Link::report_trouble() {
  failing_ = true;
  owner_.on_trouble(*this);
}

}  // namespace tilegate::redis
