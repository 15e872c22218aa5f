#include "plain_limiter.hpp"

#include <array>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <mutex>
#include <unordered_map>

#include "workload.hpp"

namespace tilegate::bench {
namespace {

class PlainLimiter {
 public:
  bool admit(std::string_view name, Units cost) {
    const auto now = std::chrono::system_clock::now();
    const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
    std::tm parts = {};
    gmtime_r(&seconds, &parts);
    std::array<char, 32> month{};
    std::snprintf(month.data(), month.size(), ":%04d-%02d", parts.tm_year + 1900, parts.tm_mon + 1);
    const std::string key = std::string(name) + month.data();

    const std::lock_guard guard(mutex_);
    Entry& entry = entries_.try_emplace(key, Entry{kBurst, now, 0}).first->second;
    const double elapsed = std::chrono::duration<double>(now - entry.updated).count();
    entry.tokens = std::min<double>(kBurst, entry.tokens + elapsed * kRate);
    entry.updated = now;
    if (entry.tokens < static_cast<double>(cost) || entry.used + cost > kLimit) return false;
    entry.tokens -= static_cast<double>(cost);
    entry.used += cost;
    return true;
  }

 private:
  struct Entry {
    double tokens;
    std::chrono::system_clock::time_point updated;
    Units used;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace

Contestant plain_limiter(std::size_t consumers) {
  return [consumers] {
    const auto limiter = std::make_shared<PlainLimiter>();
    return over_names(consumers, [=](std::string_view name) { return limiter->admit(name, 4); });
  };
}

}  // namespace tilegate::bench
