#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <vector>

#include "pool/scheduler.hpp"

namespace tilegate::pool {

inline constexpr Micros kMillisecond = 1000;

inline PoolLimits pool_of(std::uint32_t slots, std::uint32_t reserve, std::uint32_t queue = 4096) {
  return {1, slots, reserve, queue, 200 * kMillisecond, 300 * kSecond, 0};
}

inline std::unique_ptr<Scheduler> make_scheduler() {
  std::unique_ptr<Scheduler> scheduler(
      new Scheduler);  // NOLINT(modernize-make-unique): no zeroing.
  scheduler->reset(7, 0);
  return scheduler;
}

inline Job named(std::uint64_t consumer, double share = 1) {
  Job job;
  job.consumer = consumer;
  job.share = share;
  return job;
}

inline Job unnamed(std::uint64_t network, std::uint64_t address = 1) {
  Job job;
  job.is_anonymous = true;
  job.network = network;
  job.visitor = address;
  return job;
}

/// Asks for its requests `parallel` at a time. With a `screen`, it pauses after that many.
struct Client {
  Job job;
  Micros typical = 0;  ///< The median time of its requests.
  int parallel = 1;
  int screen = 0;
  Micros pause = kSecond;
  Micros start = 0;
  bool changes_address = false;

  // What it has seen.
  std::vector<Micros> screens = {};
  Micros slot_time = 0;
  int asked = 0;
  int served = 0;
  Micros screen_began = 0;
};

inline Client viewer(Job job, Micros start) {
  return {job, 20 * kMillisecond, 6, 24, kSecond, start};
}
inline Client bulk(Job job) { return {job, kSecond, 32}; }
inline Client scraper(Job job) { return {job, 50 * kMillisecond}; }

/// Clients on one pool, in simulated time. Real times vary log-normally around the typical ones.
class Simulation {
 public:
  Simulation(PoolLimits limits, std::uint64_t seed) : limits_(limits), random_(seed) {}

  Client& add(Client given) {
    Client& client = clients_.emplace_back(std::move(given));
    client.job.pool = limits_;
    events_.emplace(std::max(client.start, now_), [this, &client] { begin_screen(client); });
    return client;
  }

  void run_until(Micros end) {
    while (!events_.empty() && events_.begin()->first <= end) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
      while (const Index ticket = scheduler_->take_news(member_)) render(ticket);
    }
    now_ = end;
  }

  /// The part of all slot time so far that was used.
  double utilisation() const {
    return static_cast<double>(busy_) / static_cast<double>(now_ * limits_.slots);
  }

 private:
  static constexpr Micros kRoundTrip = 500;

  void begin_screen(Client& client) {
    client.screen_began = now_;
    client.asked = client.served = 0;
    for (int i = 0; i < client.parallel; ++i) ask(client);
  }

  void ask(Client& client) {
    ++client.asked;
    if (client.changes_address) ++client.job.visitor;
    const Index ticket = scheduler_->add(member_, 0, client.job, now_);
    owners_[ticket] = &client;
    scheduler_->enqueue(ticket, now_);
    if (scheduler_->state(ticket) == TicketState::running) render(ticket);
  }

  void render(Index ticket) {
    Client& client = *owners_.at(ticket);
    const auto time =
        static_cast<Micros>(static_cast<double>(client.typical) * std::exp(spread_(random_)));
    events_.emplace(now_ + time, [this, ticket, time, &client] {
      scheduler_->remove(ticket, now_, true);
      client.slot_time += time;
      busy_ += time;
      events_.emplace(now_ + kRoundTrip, [this, &client] { on_response(client); });
    });
  }

  void on_response(Client& client) {
    if (client.screen == 0 || client.asked < client.screen) ask(client);
    if (++client.served != client.screen) return;
    client.screens.push_back(now_ - client.screen_began);
    events_.emplace(now_ + client.pause, [this, &client] { begin_screen(client); });
  }

  const PoolLimits limits_;
  std::mt19937_64 random_;
  std::normal_distribution<double> spread_{0, 0.7};
  const std::unique_ptr<Scheduler> scheduler_ = make_scheduler();
  const Index member_ = scheduler_->join(0)->index;
  Micros now_ = 0;
  Micros busy_ = 0;
  std::deque<Client> clients_;
  std::map<Index, Client*> owners_;
  std::multimap<Micros, std::function<void()>> events_;
};

inline double median(std::vector<Micros> times) {
  std::sort(times.begin(), times.end());
  return times.empty() ? HUGE_VAL : static_cast<double>(times[times.size() / 2]);
}

}  // namespace tilegate::pool
