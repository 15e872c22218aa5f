// The 99.9th percentile of a decision while something else goes on, over that of a steady gate.

#include <atomic>
#include <chrono>
#include <thread>

#include "tiered_gate.hpp"

namespace tilegate::bench {
namespace {

struct Tail {
  std::int64_t p999;  ///< Nanoseconds, a reading of the clock included.
  std::int64_t worst;
};

template <typename Decide>
Tail tail_of(Decide decide) {
  std::vector<std::int64_t> times(1'000'000);
  auto before = std::chrono::steady_clock::now();
  for (std::uint32_t i = 0; i < times.size(); ++i) {
    if (!decide(i)) throw std::logic_error("a decision that is timed was refused");
    const auto after = std::chrono::steady_clock::now();
    times[i] = std::chrono::nanoseconds(after - std::exchange(before, after)).count();
  }
  std::sort(times.begin(), times.end());
  return {times[times.size() / 1000 * 999], times.back()};
}

Tail tail_of_consumers(const Gate& gate) {
  const Names names(kConsumers);
  std::string name = name_of(0);
  const auto decide = [&](std::size_t i) {
    names.spell(i % kConsumers, name);
    return gate.admit({name}, "cadastre", kTile).allowed();
  };
  for (std::size_t i = 0; i < kConsumers; ++i) decide(i);
  return tail_of(decide);
}

Tail while_reloading() {
  const auto gate = gate_of(tiered_policy(kConsumers));
  std::atomic<bool> done{false};
  std::thread reloader([&] {
    while (!done) gate->replace_policy(Policy::build(tiered_policy(kConsumers)).value());
  });
  const Tail tail = tail_of_consumers(*gate);
  done = true;
  reloader.join();
  return tail;
}

/// Every caller is new. The table evicts once it holds `capacity` of them.
Tail among_newcomers(std::size_t capacity) {
  MemoryStoreOptions options;
  options.anonymous_capacity = capacity;
  const Gate gate(Policy::build(tiered_policy(0)).value(), std::make_shared<MemoryStore>(options));
  return tail_of([&](std::uint32_t i) {
    return gate.admit({{}, Address::v4(i)}, "cadastre", kTile).allowed();
  });
}

Measurement beside_steady(const std::string& name, const std::function<Tail()>& disturbed) {
  return {name, [=](const Effort& /*effort*/) -> Finding {
            const Tail steady = tail_of_consumers(*gate_of(tiered_policy(kConsumers)));
            const Tail tail = disturbed();
            return {Goal::at_most, std::nullopt,
                    static_cast<double>(tail.p999) / static_cast<double>(steady.p999),
                    fmt::format("{} ns against {}; the slowest {} against {}", tail.p999,
                                steady.p999, tail.worst, steady.worst)};
          }};
}

}  // namespace

void add_tail_latencies(Measurements& all) {
  all.push_back(beside_steady("p99.9 while reloading / steady", while_reloading));
  all.push_back(beside_steady("p99.9 while the table grows / steady",
                              [] { return among_newcomers(2'000'000); }));
  all.push_back(beside_steady("p99.9 while the table evicts / steady",
                              [] { return among_newcomers(50'000); }));
}

}  // namespace tilegate::bench
