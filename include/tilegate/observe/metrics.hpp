#pragma once

// Counts for Prometheus. Needs `tilegate::tilegate`; docs/reference/metrics.md lists the series.

#include <absl/status/statusor.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "tilegate/observe/observer.hpp"

namespace tilegate {

class Gate;
class Metrics;
class Queue;

namespace detail {
class MetricsTable;
struct MetricsDetails;
}  // namespace detail

/// The `Content-Type` of `Metrics::text`.
inline constexpr std::string_view kMetricsContentType = "text/plain; version=0.0.4; charset=utf-8";

/// Members may be added at the end.
struct MetricsOptions {
  /// A file, best on a tmpfs, in which all processes of this host that name it count together.
  /// With none, a process counts together with those that it forks later.
  std::string file = {};
  /// How many pairs of tenant and domain get series of their own, at 1.5 kB each; the rest are
  /// counted as the tenant `(other)`. From 1 to 1,048,576. A file keeps the capacity it began with.
  std::size_t capacity = 4096;
  /// Without a `file`, counts together with this one, whose capacity it takes. A host that opens
  /// its filter anew for each configuration passes the same one each time, and so keeps its counts.
  std::shared_ptr<Metrics> predecessor = {};
  /// The queue whose pools it reports. `http::Filter` sets it.
  std::shared_ptr<const Queue> queue = {};
};

/// An observer that counts. Thread-safe, and safe across `fork`. It starts no thread, and counting
/// takes no lock and allocates nothing.
class Metrics final : public Observer {
 public:
  /// Blocks on the disk. Fails if the file cannot be made, or holds something else.
  static absl::StatusOr<std::shared_ptr<Metrics>> open(const MetricsOptions& options = {});

  /// The answer to a scrape: the counts, and the quotas as the gate's store has them now. Blocks on
  /// the store, so keep it off an event loop; an outage only leaves the quotas out. Fails with
  /// `Unimplemented` in a program that does not link `tilegate::prometheus`.
  absl::StatusOr<std::string> text(const Gate& gate);

  /// Adds this process's `StoreActivity` to what other processes report. `http::Filter` calls it
  /// by itself. Else call it about once a second, and a last time after the store's
  /// `flush_pending`: what is unbilled then is counted as lost. Never waits for the network.
  void sample(const Gate& gate);

  void on_decision(const Decision& decision) noexcept override;
  void on_refund(const Decision& decision, Price refunded) noexcept override;
  void on_slot_release(const Decision& decision, Micros held) noexcept override;
  bool needs_on_finish() const noexcept override { return false; }
  void on_policy(const Policy& policy) noexcept override;
  void on_reload_failure(const absl::Status& errors) noexcept override;

  ~Metrics() override;

  /// For the library's own use; no part of the stable interface.
  detail::MetricsTable& table() const;
  const Queue* queue() const;

 private:
  struct State;
  explicit Metrics(std::unique_ptr<State> state);
  void annotate(detail::DecisionState& state, const MapRequest& request) noexcept override;
  void count_waits(const Decision& decision, detail::MetricsDetails& details) const noexcept;
  void note_unbilled(const Decision& decision) const noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace tilegate
