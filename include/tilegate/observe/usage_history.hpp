#pragma once

#include <absl/status/statusor.h>

#include <memory>

#include "tilegate/log.hpp"
#include "tilegate/observe/observer.hpp"
#include "tilegate/store/counter_store.hpp"

namespace tilegate {

/// Members may be added at the end.
struct UsageHistoryOptions {
  /// Whether a process starts a thread to write, at its first request. If not, the host calls
  /// `upkeep` about once a second.
  bool start_thread = true;
};

/// An observer that adds up each consumer's requests and units by day, domain, key, layer and
/// outcome, and writes them to a store that was opened with `history=on`. `http::Filter::open`
/// makes one by itself. See docs/reference/history.md.
///
/// Thread-safe. A request never waits for the disk or the network. A forked child leaves what
/// waited in its parent to the parent.
class UsageHistory final : public Observer {
 public:
  /// Never blocks. Fails if the store keeps no history.
  static absl::StatusOr<std::shared_ptr<UsageHistory>> open(const CounterStore& store,
                                                            UsageHistoryOptions options = {});

  ~UsageHistory() override;  ///< Calls `close`.

  /// Writes what waits in this process. Blocks on the store. If it fails, what has certainly not
  /// been written waits for the next call.
  absl::Status flush();

  /// Calls `flush` if that is due and there is no thread to do it, and then blocks on the store.
  /// A failure goes to `write_log`.
  void upkeep() noexcept;

  /// Writes what waits for the last time. Where a thread does that, gives it three seconds at most.
  /// Without one, it blocks as `flush` does.
  void close() noexcept;

  /// Passes on why writes have failed since the last call. Never waits for the store.
  void write_log(const LogSink& log);

  void on_decision(const Decision& decision) noexcept override;
  void on_refund(const Decision& decision, Price refunded) noexcept override;
  bool needs_on_finish() const noexcept override { return false; }

 private:
  struct State;
  explicit UsageHistory(std::unique_ptr<State> state);
  void annotate(detail::DecisionState& state, const MapRequest& request) noexcept override;

  std::unique_ptr<State> state_;
};

}  // namespace tilegate
