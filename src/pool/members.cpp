// Which processes the scheduler's tickets belong to, and what it has to tell them.

#include <utility>

#include "pool/scheduler.hpp"

namespace tilegate::pool {

std::optional<MemberId> Scheduler::join(Micros now) {
  if (members_.is_full()) maintain(now);
  if (members_.is_full()) return std::nullopt;
  const Index index = members_.add();
  members_[index].serial = ++last_serial_;
  members_[index].renewed = now;
  return MemberId{index, last_serial_};
}

bool Scheduler::renew(MemberId member, Micros now) {
  if (member.index == 0 || members_[member.index].serial != member.serial) return false;
  members_[member.index].renewed = now;
  return true;
}

void Scheduler::leave(Index member, Micros now) {
  // Those that wait go first, or they would be given the slots of the others.
  for (const bool with_running : {false, true}) {
    for (Index each = tickets_.highest(); each > 0 && members_[member].tickets > 0; --each) {
      const Ticket& ticket = tickets_[each];
      if (ticket.member != member) continue;
      if (with_running || ticket.state != TicketState::running) remove(each, now);
    }
  }
  members_.remove(member);
}

void Scheduler::maintain(Micros now) {
  if (now < next_maintenance_) return;
  next_maintenance_ = now + kHeartbeat / 2;
  for (Index each = members_.highest(); each > 0; --each) {
    const Member& member = members_[each];
    if (member.serial != 0 && now - member.renewed > kMemberTimeout) leave(each, now);
  }
  for (PoolState& pool : pools_) {
    expire_holds(pool, now);
    dispatch(pool, now);
  }
}

void Scheduler::expire_holds(PoolState& pool, Micros now) {
  for (Index next = pool.running.first; next != 0;) {
    const Index each = std::exchange(next, tickets_.next(next));
    if (now - tickets_[each].since <= pool.limits.max_hold) continue;
    stop(each, now);
    tickets_[each].state = TicketState::expired;
    ++pool.expired;
    post_news(each);
  }
}

void Scheduler::post_news(Index ticket) {
  Ticket& own = tickets_[ticket];
  if (std::exchange(own.is_news, true)) return;
  tickets_.append(members_[own.member].news, ticket, &Ticket::news_links);
  to_wake_[own.member] = true;
}

void Scheduler::withdraw_news(Index ticket) {
  Ticket& own = tickets_[ticket];
  if (!std::exchange(own.is_news, false)) return;
  tickets_.unlink(members_[own.member].news, ticket, &Ticket::news_links);
  if (!has_news(own.member)) to_wake_[own.member] = false;
}

Index Scheduler::take_news(Index member) {
  const Index ticket = members_[member].news.first;
  if (ticket != 0) withdraw_news(ticket);
  return ticket;
}

Scheduler::Members Scheduler::take_members_to_wake() { return std::exchange(to_wake_, {}); }

}  // namespace tilegate::pool
