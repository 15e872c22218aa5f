#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>

#include "pool/flows.hpp"
#include "pool/render_times.hpp"

namespace tilegate::pool {

/// Requests that may wait or hold a slot at once, in all pools together.
inline constexpr std::uint32_t kMaxTickets = 16'384;
/// Processes that may have such requests at once.
inline constexpr std::uint32_t kMaxMembers = 1024;
/// A member that has tickets calls `renew` and `maintain` at least this often.
inline constexpr Micros kHeartbeat = kSecond / 10;
/// After this long without, it is taken to be dead or frozen, and loses its tickets.
inline constexpr Micros kMemberTimeout = 7 * kHeartbeat;

/// A process. The serial tells it from a later one that has the same index.
struct MemberId {
  Index index = 0;
  std::uint64_t serial = 0;
};

enum class TicketState : std::uint8_t {
  unused,
  delayed,  ///< It waits for its bucket, and has not asked for a slot yet.
  queued,
  running,
  dropped,  ///< There was no room for it to wait.
  expired,  ///< It has held its slot for longer than `max_hold`.
};

struct PoolLoad {
  std::uint32_t running = 0;
  std::uint32_t queued = 0;
  Micros oldest_hold = 0;
  Micros time_to_drain = 0;  ///< An estimate for all that is queued.
  std::uint64_t expired = 0;
};

/// Decides which request gets a free slot, for all pools of a machine.
///
/// It is pure: it reads no clock, takes no lock and allocates nothing. It holds no pointers either,
/// so processes can share it. Call `reset` in place of a constructor. Times are monotonic.
///
/// A request has a ticket. When another's call changes a ticket's state, its member gets news.
class Scheduler {
 public:
  using Members = std::bitset<kMaxMembers + 1>;

  /// Forgets everything. `secret` keeps callers from choosing where their keys are stored. No slot
  /// is given out before `paused_until`, so that members can first say which ones they hold.
  void reset(std::uint64_t secret, Micros paused_until);

  // members.cpp

  /// None if there are too many.
  std::optional<MemberId> join(Micros now);
  /// Returns false if it is a member no longer. Its tickets are then gone too.
  bool renew(MemberId member, Micros now);
  void leave(Index member, Micros now);
  /// Removes silent members, and frees the slots that have been held for too long.
  void maintain(Micros now);
  /// The next of a member's tickets whose state has changed, or 0.
  Index take_news(Index member);
  bool has_news(Index member) const { return members_[member].news.first != 0; }
  /// Those that have got news since the last call.
  Members take_members_to_wake();

  // scheduler.cpp

  /// Puts a pool's limits in force, unless it has later ones.
  void configure(const PoolLimits& limits, Micros now);

  /// Returns a ticket that is `delayed`, or 0 if there is no room. `tag` is the member's own.
  Index add(Index member, std::uint64_t tag, const Job& job, Micros now);
  /// Whether a ticket may wait in a host with so many workers, each of which a waiting request
  /// occupies. The more its caller has already, the more of them must be left for others.
  bool may_wait(Index ticket, std::uint32_t workers) const;
  /// Asks for a slot for a `delayed` ticket, which is then `running`, `queued` or `dropped`. Its
  /// member gets no news of that. With `workers`, it is dropped unless it runs or `may_wait`.
  void enqueue(Index ticket, Micros now, std::optional<std::uint32_t> workers = {});
  /// Says that a `delayed` ticket has had a slot since that time, whatever the limits.
  void restore(Index ticket, Micros since);
  /// Ends a ticket in any state. With `was_rendered`, its time is a sample for later estimates.
  void remove(Index ticket, Micros now, bool was_rendered = false);

  TicketState state(Index ticket) const { return tickets_[ticket].state; }
  std::uint64_t tag(Index ticket) const { return tickets_[ticket].tag; }
  PoolLoad load(std::uint64_t pool_key, Micros now) const;

 private:
  /// Twice what a policy may have, so that a reload can replace them all.
  static constexpr std::size_t kPools = 66;

  struct Ticket {
    Links links;  // In its visitor's queue, or among its pool's running tickets.
    Links news_links;
    std::array<Index, kLevels> flows;
    Index member;
    std::uint8_t pool;
    TicketState state;
    bool is_long;
    bool has_overrun;
    bool is_news;
    std::uint64_t tag;
    std::uint64_t kind;
    Units price;
    Micros since;  // When it was queued, or else started.
    Micros work;   // Its estimate. While it runs, what its flows have been charged.
  };

  struct PoolState {
    PoolLimits limits;
    std::uint32_t tickets;
    Index root;  // Valid while it has tickets.
    List running;
    std::uint32_t long_running;
    std::uint64_t expired;
  };

  struct Member {
    Links links;
    std::uint64_t serial;  // 0 if it is unused.
    Micros renewed;
    std::uint32_t tickets;
    List news;
  };

  void post_news(Index ticket);
  void withdraw_news(Index ticket);
  void expire_holds(PoolState& pool, Micros now);

  PoolState* find_or_add_pool(const PoolLimits& limits);
  std::array<std::uint64_t, 4> time_keys(const Ticket& ticket) const;
  void estimate(Ticket& ticket) const;
  void link_queued(Index index, Micros now);
  void unlink_queued(Index index, Micros now);
  void charge(Ticket& ticket, Micros work);
  void charge_overruns(PoolState& pool, Micros now);
  void dispatch(PoolState& pool, Micros now);
  Index choose(Flow& parent, Level level, const PoolLimits& limits, bool takes_long);
  Index choose_of_visitor(const Flow& visitor, const PoolLimits& limits, bool takes_long) const;
  void raise_floors(const Ticket& chosen);
  void start(Index index, Micros since);
  void stop(Index index, Micros now);
  void drop_heaviest(const PoolState& pool, Micros now);

  std::uint64_t secret_;
  std::uint64_t last_serial_;
  Micros paused_until_;
  Micros next_maintenance_;
  Members to_wake_;
  std::array<PoolState, kPools> pools_;
  Table<Member, kMaxMembers> members_;
  RenderTimes times_;
  Table<Ticket, kMaxTickets> tickets_;
  Flows<(kLevels - 1) * kMaxTickets + kPools> flows_;
};

}  // namespace tilegate::pool
