#pragma once

#include <array>
#include <atomic>
#include <thread>

#include "redis/helpers.hpp"

namespace tilegate::redis {

/// Threads that keep charging acme one unit, and count how it went.
class Load {
 public:
  explicit Load(CounterStore& store) {
    for (std::thread& thread : threads_) {
      thread = std::thread([this, &store] {
        for (; !stopped_; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
          ++counts_[static_cast<std::size_t>(try_charge(store))];
        }
      });
    }
  }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load() { stop(); }

  void stop() {
    if (stopped_.exchange(true)) return;
    for (std::thread& thread : threads_) thread.join();
  }

  long count(ChargeStatus status) const { return counts_[static_cast<std::size_t>(status)]; }

  void await_more_charges() const {
    const long goal = count(ChargeStatus::charged) + 40;
    wait_until("charges pass", [&] { return count(ChargeStatus::charged) >= goal; });
  }

 private:
  std::atomic<bool> stopped_{false};
  std::array<std::atomic<long>, 4> counts_{};
  std::array<std::thread, 4> threads_;
};

}  // namespace tilegate::redis
