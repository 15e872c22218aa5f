// Fair queueing by slot time, in three levels. At each level:
//
// 1. A free slot goes to the flow that has `used` the least slot time for its share.
// 2. The flow is charged an estimate at once, more while the job overruns it, and the real time at
//    the end.
// 3. A flow that starts to queue is raised to its parent's `floor`, so it cannot save up while it
//    is idle. The floor follows the busy flows at a distance, the credit. So a flow that has used
//    little lately goes first, until it has used that much.

#include "pool/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace tilegate::pool {
namespace {

double as_real(Micros time) { return static_cast<double>(time); }

/// In microseconds of slot time. A consumer's is enough for a screen or two of tiles. A network's
/// is far larger, since a person briefly uses much more than any one of many scrapers. An address's
/// is small again, or changing addresses would pay.
double credit_at(std::size_t level, const PoolLimits& limits) {
  const Micros slots = limits.slots;
  return as_real(level == network_level ? slots * 5 * kSecond / 2
                                        : std::max(slots * kSecond / 8, kSecond));
}

/// Under a steady stream of newcomers, an older flow still gets this part of its fair share.
constexpr double kLeastPartOfShare = 0.25;

/// A job that is taken for short may be long, so one visitor never gets all the reserved slots.
std::uint32_t most_slots_of_visitor(const PoolLimits& limits) {
  return limits.slots - (limits.reserve + 1) / 2;
}

}  // namespace

void Scheduler::reset(std::uint64_t secret, Micros paused_until) {
  secret_ = secret;
  last_serial_ = 0;
  paused_until_ = paused_until;
  next_maintenance_ = 0;
  to_wake_.reset();
  pools_ = {};
  members_.clear();
  times_.clear();
  tickets_.clear();
  flows_.clear();
}

Scheduler::PoolState* Scheduler::find_or_add_pool(const PoolLimits& limits) {
  if (limits.key == 0) return pools_.data();
  PoolState* stalest = nullptr;
  for (PoolState* pool = &pools_[1]; pool != pools_.data() + kPools; ++pool) {
    if (pool->limits.key == limits.key) {
      if (limits.as_of >= pool->limits.as_of) pool->limits = limits;
      return pool;
    }
    if (pool->tickets > 0) continue;
    if (stalest == nullptr || pool->limits.as_of < stalest->limits.as_of) stalest = pool;
  }
  if (stalest != nullptr) *stalest = {limits, 0, 0, {}, 0, 0};
  return stalest;
}

void Scheduler::configure(const PoolLimits& limits, Micros now) {
  if (PoolState* const pool = find_or_add_pool(limits)) dispatch(*pool, now);
}

Index Scheduler::add(Index member, std::uint64_t tag, const Job& job, Micros now) {
  PoolState* const pool = find_or_add_pool(job.pool);
  if (pool == nullptr || tickets_.is_full()) return 0;
  const Index index = tickets_.add();
  Ticket& ticket = tickets_[index];
  ticket.member = member;
  ticket.pool = static_cast<std::uint8_t>(pool - pools_.data());
  ticket.state = TicketState::delayed;
  ticket.tag = tag;
  ticket.kind = job.kind;
  ticket.price = job.price;

  const std::array<std::uint64_t, kLevels> names = {job.pool.key, job.consumer, job.network,
                                                    job.visitor};
  const Level limited = job.is_anonymous ? visitor_level : consumer_level;
  std::uint64_t key = secret_;
  for (std::size_t level = 0; level < kLevels; ++level) {
    key = combine(key, names[level]);
    Flow& flow = flows_[ticket.flows[level] = flows_.acquire(key, now)];
    flow.share = level == consumer_level ? job.share : 1;
    flow.max_running = level == limited ? job.max_concurrent : kNoLimit;
  }
  pool->root = ticket.flows[pool_level];
  ++pool->tickets;
  ++members_[member].tickets;
  return index;
}

bool Scheduler::may_wait(Index ticket, std::uint32_t workers) const {
  // Alone, a visitor gets three quarters of them, a network four fifths, and a consumer five
  // sixths.
  constexpr std::array<std::int64_t, kLevels> kTicketsForEachFree = {0, 5, 4, 3};
  const std::int64_t others = tickets_.size() - 1;
  const std::int64_t free = std::min(workers, kMaxTickets) - others;
  for (std::size_t level = consumer_level; level < kLevels; ++level) {
    const std::int64_t own = flows_[tickets_[ticket].flows[level]].tickets - 1;
    if (own >= kTicketsForEachFree[level] * free) return false;
  }
  return true;
}

void Scheduler::enqueue(Index ticket, Micros now, std::optional<std::uint32_t> workers) {
  Ticket& own = tickets_[ticket];
  PoolState& pool = pools_[own.pool];
  own.since = now;
  estimate(own);
  link_queued(ticket, now);
  dispatch(pool, now);
  if (own.state == TicketState::queued && workers && !may_wait(ticket, *workers)) {
    unlink_queued(ticket, now);
    own.state = TicketState::dropped;
  }
  if (flows_[pool.root].queued > pool.limits.max_queue) drop_heaviest(pool, now);
  withdraw_news(ticket);
}

void Scheduler::restore(Index ticket, Micros since) {
  estimate(tickets_[ticket]);
  start(ticket, since);
}

void Scheduler::remove(Index ticket, Micros now, bool was_rendered) {
  const Ticket& own = tickets_[ticket];
  PoolState& pool = pools_[own.pool];
  if (own.state == TicketState::queued) unlink_queued(ticket, now);
  if (own.state == TicketState::running) {
    if (was_rendered) times_.learn(time_keys(own), own.price, std::max<Micros>(now - own.since, 0));
    stop(ticket, now);
  }
  withdraw_news(ticket);
  for (std::size_t level = kLevels; level-- > 0;) flows_.release(own.flows[level]);
  --pool.tickets;
  --members_[own.member].tickets;
  tickets_.remove(ticket);
  dispatch(pool, now);
}

PoolLoad Scheduler::load(std::uint64_t pool_key, Micros now) const {
  const auto has_key = [&](const PoolState& each) { return each.limits.key == pool_key; };
  const auto* const pool = std::find_if(pools_.begin() + 1, pools_.end(), has_key);
  PoolLoad load;
  if (pool == pools_.end()) return load;
  load.expired = pool->expired;
  if (pool->tickets == 0) return load;
  const Flow& root = flows_[pool->root];
  load.running = root.running;
  load.queued = root.queued;
  load.time_to_drain = root.queued_work / pool->limits.slots;
  for (Index each = pool->running.first; each != 0; each = tickets_.next(each)) {
    load.oldest_hold = std::max(load.oldest_hold, now - tickets_[each].since);
  }
  return load;
}

/// One caller's requests may be slower than another's that look the same, so its own count first.
std::array<std::uint64_t, 4> Scheduler::time_keys(const Ticket& ticket) const {
  const auto key_at = [&](Level level) { return flows_[ticket.flows[level]].key; };
  return {combine(key_at(visitor_level), ticket.kind), combine(key_at(consumer_level), ticket.kind),
          combine(key_at(pool_level), ticket.kind), key_at(pool_level)};
}

void Scheduler::estimate(Ticket& ticket) const {
  const PoolLimits& limits = pools_[ticket.pool].limits;
  const double time = times_.estimate(time_keys(ticket), ticket.price);
  ticket.work = 1 + static_cast<Micros>(std::min(time, as_real(limits.max_hold)));
  ticket.is_long = time > as_real(limits.long_job);
}

void Scheduler::link_queued(Index index, Micros now) {
  Ticket& ticket = tickets_[index];
  const Micros slots = pools_[ticket.pool].limits.slots;
  Flow* parent = nullptr;
  for (const Index each : ticket.flows) {
    Flow& flow = flows_[each];
    if (flow.queued++ == 0) {
      // What its children used while none of them had to wait is not held against them.
      flow.floor += as_real(std::max<Micros>(now - flow.idle_since, 0)) * as_real(slots);
      if (parent != nullptr) {
        flow.used = std::max(flow.used, parent->floor);
        flows_.append(parent->backlogged, each);
        ++parent->backlogged_count;
      }
    }
    flow.queued_short += ticket.is_long ? 0 : 1;
    flow.queued_work += ticket.work;
    parent = &flow;
  }
  tickets_.append(flows_[ticket.flows.back()].queue[ticket.is_long ? 1 : 0], index);
  ticket.state = TicketState::queued;
}

void Scheduler::unlink_queued(Index index, Micros now) {
  const Ticket& ticket = tickets_[index];
  Flow* parent = nullptr;
  for (const Index each : ticket.flows) {
    Flow& flow = flows_[each];
    if (--flow.queued == 0) {
      flow.idle_since = now;
      if (parent != nullptr) {
        flows_.unlink(parent->backlogged, each);
        --parent->backlogged_count;
      }
    }
    flow.queued_short -= ticket.is_long ? 0 : 1;
    flow.queued_work -= ticket.work;
    parent = &flow;
  }
  tickets_.unlink(flows_[ticket.flows.back()].queue[ticket.is_long ? 1 : 0], index);
}

/// Corrects what a running ticket's flows have been charged for it to `work`.
void Scheduler::charge(Ticket& ticket, Micros work) {
  for (const Index each : ticket.flows) {
    flows_[each].used += as_real(work - ticket.work) / flows_[each].share;
  }
  ticket.work = work;
}

void Scheduler::charge_overruns(PoolState& pool, Micros now) {
  for (Index each = pool.running.first; each != 0; each = tickets_.next(each)) {
    Ticket& ticket = tickets_[each];
    const Micros held = now - ticket.since;
    if (held > ticket.work) charge(ticket, held);
    if (ticket.is_long || held <= pool.limits.long_job) continue;
    ticket.is_long = ticket.has_overrun = true;
    ++pool.long_running;
    ++flows_[ticket.flows[visitor_level]].overrunning;
  }
}

void Scheduler::dispatch(PoolState& pool, Micros now) {
  if (pool.tickets == 0 || now < paused_until_) return;
  const PoolLimits& limits = pool.limits;
  Flow& root = flows_[pool.root];
  if (root.queued > 0 && root.running < limits.slots) charge_overruns(pool, now);
  while (root.queued > 0 && root.running < limits.slots) {
    const bool takes_long = pool.long_running < limits.slots - limits.reserve;
    const Index chosen = choose(root, pool_level, limits, takes_long);
    if (chosen == 0) return;

    // Requests that have finished while it waited may show that it is long after all.
    Ticket fresh = tickets_[chosen];
    estimate(fresh);
    const bool may_start = takes_long || !fresh.is_long;
    if (may_start) raise_floors(fresh);
    unlink_queued(chosen, now);
    tickets_[chosen] = fresh;
    if (!may_start) {
      link_queued(chosen, now);
      continue;
    }
    start(chosen, now);
    post_news(chosen);
  }
}

/// The ticket below `parent` that is next, or 0 if none of them may start.
Index Scheduler::choose(Flow& parent, Level level, const PoolLimits& limits, bool takes_long) {
  if (level == visitor_level) return choose_of_visitor(parent, limits, takes_long);
  const Flow* best = nullptr;
  Index chosen = 0;
  for (Index each = parent.backlogged.first; each != 0; each = flows_.next(each)) {
    Flow& flow = flows_[each];
    if (best != nullptr && flow.used >= best->used) continue;
    const bool may_start = flow.running < flow.max_running && (takes_long || flow.queued_short > 0);
    const Index next = may_start ? choose(flow, Level(level + 1), limits, takes_long) : 0;
    if (next == 0) {
      flow.used = std::max(flow.used, parent.floor);  // It cannot save up while it is held back.
    } else {
      best = &flow;
      chosen = next;
    }
  }
  return chosen;
}

Index Scheduler::choose_of_visitor(const Flow& visitor, const PoolLimits& limits,
                                   bool takes_long) const {
  if (visitor.running >= most_slots_of_visitor(limits)) return 0;
  const Index first_short = visitor.queue[0].first;
  const Index first_long = visitor.queue[1].first;
  if (!takes_long) return visitor.overrunning == 0 ? first_short : 0;
  if (first_short == 0 || first_long == 0) return first_short + first_long;
  return tickets_[first_long].since <= tickets_[first_short].since ? first_long : first_short;
}

void Scheduler::raise_floors(const Ticket& chosen) {
  for (std::size_t level = consumer_level; level < kLevels; ++level) {
    Flow& parent = flows_[chosen.flows[level - 1]];
    const Flow& flow = flows_[chosen.flows[level]];
    const double fair_part = as_real(chosen.work) / flow.share / parent.backlogged_count;
    parent.floor = std::max(parent.floor + fair_part * kLeastPartOfShare,
                            flow.used - credit_at(level, pools_[chosen.pool].limits));
  }
}

void Scheduler::start(Index index, Micros since) {
  Ticket& ticket = tickets_[index];
  PoolState& pool = pools_[ticket.pool];
  ticket.state = TicketState::running;
  ticket.since = since;
  tickets_.append(pool.running, index);
  pool.long_running += ticket.is_long ? 1 : 0;
  for (const Index each : ticket.flows) ++flows_[each].running;
  charge(ticket, std::exchange(ticket.work, 0));
}

void Scheduler::stop(Index index, Micros now) {
  Ticket& ticket = tickets_[index];
  PoolState& pool = pools_[ticket.pool];
  charge(ticket, std::max<Micros>(now - ticket.since, 0));
  tickets_.unlink(pool.running, index);
  pool.long_running -= ticket.is_long ? 1 : 0;
  flows_[ticket.flows[visitor_level]].overrunning -= ticket.has_overrun ? 1 : 0;
  for (const Index each : ticket.flows) --flows_[each].running;
}

/// At each level, the flow with the most work queued loses. So does its latest ticket.
void Scheduler::drop_heaviest(const PoolState& pool, Micros now) {
  const Flow* heaviest = &flows_[pool.root];
  while (heaviest->backlogged.first != 0) {
    const Index first = heaviest->backlogged.first;
    heaviest = &flows_[first];
    for (Index each = first; each != 0; each = flows_.next(each)) {
      if (flows_[each].queued_work >= heaviest->queued_work) heaviest = &flows_[each];
    }
  }
  const auto& [short_jobs, long_jobs] = heaviest->queue;
  const Index dropped = long_jobs.last != 0 ? long_jobs.last : short_jobs.last;
  unlink_queued(dropped, now);
  tickets_[dropped].state = TicketState::dropped;
  post_news(dropped);
}

}  // namespace tilegate::pool
