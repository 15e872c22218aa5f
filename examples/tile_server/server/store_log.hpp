#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "tilegate/http/filter.hpp"

namespace tile_server {

/// Tells the operator how the store is doing, on standard error. For one thread.
class StoreLog {
 public:
  /// `url` is the one that the filter has opened. Only its scheme is ever printed.
  StoreLog(tilegate::http::Filter& filter, const std::string& url);

  /// Says which kind of store it is, and what is wrong with it. Blocks on the store.
  void report_start() const;

  /// Says when decisions become degraded, and when they recover.
  void note(const tilegate::Decision& decision);

  /// Says what was served and is not billed. Gives the store two seconds to take it first.
  void report_stop() const;

 private:
  /// A store that comes and goes is reported as recovered at most this often in a minute.
  static constexpr int kRecoveriesAMinute = 3;

  tilegate::http::Filter& filter_;
  std::string kind_;
  bool has_fallback_;
  std::uint64_t degraded_ = 0;  // Decisions since the last recovery that was reported.
  std::chrono::steady_clock::time_point minute_ends_;
  int recoveries_ = 0;  // In that minute.
};

}  // namespace tile_server
