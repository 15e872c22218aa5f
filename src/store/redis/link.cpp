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
constexpr std::size_t kMostJobsInCall = 64;
constexpr std::size_t kMostJobsInRound = 256;
// Fewer jobs take less time than a call of their own costs.
constexpr std::size_t kLeastJobsToOverlap = 8;

/// Puts a job after one that it repeats, if it can without passing another on its key; else last.
void join(std::vector<JobPtr>& jobs, JobPtr job) {
  const Request& request = job->request();
  auto place = jobs.end();
  if (request.may_repeat()) {
    const auto met = std::find_if(jobs.rbegin(), jobs.rend(), [&](const JobPtr& other) {
      return request.repeats(other->request()) || request.keys[0] == other->request().keys[0];
    });
    if (met != jobs.rend() && request.repeats((*met)->request())) place = met.base();
  }
  jobs.insert(place, std::move(job));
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

void Link::enqueue(JobPtr job, bool asking) { queue_.push_back({std::move(job), asking}); }

std::vector<JobPtr> Link::take_queue() {
  std::vector<JobPtr> jobs;
  jobs.reserve(queue_.size());
  for (Queued& queued : queue_) jobs.push_back(std::move(queued.job));
  queue_.clear();
  return jobs;
}

bool Link::may_start_round() const {
  if (queue_.empty() || failing_) return false;
  return rounds_.empty() ||
         (rounds_.size() == 1 && !stale_ &&
          queue_.size() >= std::max(kLeastJobsToOverlap, rounds_.front().jobs / 2));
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
  const std::size_t away = rounds_.empty() ? 0 : rounds_.front().jobs;
  const std::size_t half = (away + queue_.size() + 1) / 2;
  const std::size_t most =
      half < kLeastJobsToOverlap ? queue_.size() : std::min(half, kMostJobsInRound);
  Round round;
  absl::flat_hash_map<std::pair<std::string_view, bool>, std::size_t> open_calls;
  const TimePoint now = steady_now();
  while (round.jobs < most && !queue_.empty()) {
    auto [job, asking] = std::move(queue_.front());
    queue_.pop_front();
    if (job->deadline() <= now) job->abandon();
    if (job->finished()) continue;

    const std::string_view group = one_key_a_call_ ? job->request().keys[0] : std::string_view();
    const auto [entry, is_new] = open_calls.try_emplace({group, asking}, 0);
    if (is_new || round.calls[entry->second].jobs.size() == kMostJobsInCall) {
      entry->second = round.calls.size();
      round.calls.push_back({{}, asking});
    }
    join(round.calls[entry->second].jobs, std::move(job));
    ++round.jobs;
  }
  return round;
}

void Link::send(Round& round, Call& call, bool with_source) {
  Command command = {with_source ? "EVAL" : "EVALSHA", with_source ? kScript : kScriptSha1, ""};
  command.reserve(command.size() + call.jobs.size() * (kMaxClaims + 1));
  for (const JobPtr& job : call.jobs) {
    command.insert(command.end(), job->request().keys.begin(), job->request().keys.end());
  }
  const std::string key_count = std::to_string(command.size() - 3);
  command[2] = key_count;
  const Request* previous = nullptr;
  for (const JobPtr& job : call.jobs) {
    const Request& request = job->request();
    const bool repeats = previous != nullptr && request.repeats(*previous);
    command.push_back(repeats ? request.price() : request.argument);
    previous = &request;
    job->sent();
  }

  if (call.asking) connection_.send({"ASKING"}, [](const Reply&) {});
  connection_.send(command, [this, &round, &call, with_source](const Reply& reply) {
    on_reply(round, call, reply, with_source);
  });
  ++round.calls_away;
}

void Link::on_reply(Round& round, Call& call, const Reply& reply, bool with_source) {
  failing_ = false;
  std::vector<JobPtr> jobs = std::exchange(call.jobs, {});
  const bool lacks_script = reply.error_code() == "NOSCRIPT" && !with_source;
  if (lacks_script) {
    std::copy_if(jobs.begin(), jobs.end(), std::back_inserter(call.jobs),
                 [](const JobPtr& job) { return !job->finished(); });
    if (!call.jobs.empty()) send(round, call, true);
  }
  --round.calls_away;
  rounds_.remove_if([](const Round& each) { return each.calls_away == 0; });
  if (lacks_script) return;

  Answers answers(reply.text);
  for (const JobPtr& job : jobs) {
    const std::string_view answer = answers.next();
    if (job->finished()) continue;
    if (reply.is_error) {
      job->bounced();
      owner_.on_rejected(*this, job, reply);
      continue;
    }
    job->answered(answer, answers.redis_clock());
    if (!job->finished()) owner_.on_next_step(job);
  }
}

void Link::on_lost() {
  // What was away may have been carried out, so it is never sent again.
  for (const Round& round : std::exchange(rounds_, {})) {
    for (const Call& call : round.calls) {
      for (const JobPtr& job : call.jobs) job->abandon();
    }
  }
  // A server closes idle connections in good health. The next job finds out whether it is there.
  if (std::exchange(established_, false) && !failing_) return;
  retry_.set(backoff_.next_attempt());
  report_trouble();
}

void Link::report_trouble() {
  failing_ = true;
  owner_.on_trouble(*this);
}

}  // namespace tilegate::redis
