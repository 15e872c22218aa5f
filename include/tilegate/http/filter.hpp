#pragma once

// Takes an HTTP request from route to charge, as a policy says. Needs `tilegate::tilegate`.
//
//   http::Admission admission = filter.admit_or_wait(request);
//   admission.for_each_header(add_header);
//   if (admission.answered()) return reply(admission.status(), admission.body());
//   ...render...
//   admission.settle(result);

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tilegate/gate.hpp"
#include "tilegate/http/request.hpp"
#include "tilegate/observe/audit_log.hpp"
#include "tilegate/observe/metrics.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/queue.hpp"

namespace tilegate {

class CrsResolver;

namespace detail {

/// A response of the filter's own, less the headers that its decision gives.
struct Answer {
  int status = 0;  ///< 0 if the host is to respond.
  std::vector<std::pair<std::string_view, std::string>> headers = {};
  std::string body = {};
};

/// Called only once the policy is known to be good.
using MakeStore = absl::FunctionRef<absl::StatusOr<std::shared_ptr<CounterStore>>()>;

}  // namespace detail
}  // namespace tilegate

namespace tilegate::http {

struct Awaited;  // The library's own.

/// Members may be added at the end.
struct FilterOptions {
  LoadOptions load = {};  ///< For `open`. Its `amend` also runs at each `reload`.
  GateOptions gate = {};  ///< For `open`.
  /// Places boxes in a CRS that the library does not know. With none, they take the dearer reading.
  std::shared_ptr<const CrsResolver> crs_resolver = {};
  std::size_t max_target_size = 65'536;   ///< Bytes. A longer target is refused with 414.
  std::size_t max_body_size = 1'048'576;  ///< Bytes. A longer body, if needed, is refused with 413.

  // The rest is for `open`. docs/guides/embedding.md has the settings for each kind of host.

  std::optional<MetricsOptions> metrics = {};  ///< Counts for `Filter::metrics`.
  std::optional<AuditOptions> audit = {};      ///< Keeps an audit trail.
  /// Reloads about a second after the policy file, or one that it includes, has changed.
  bool watch_policy = false;
  /// If the policy file is bad at the start, uses the last good one from the audit folder, and
  /// reports a failed reload. For CGI, where each request is a start. `amend` runs on it again.
  bool fall_back_to_last_policy = false;
  /// Hears how each reload ended, and of its warnings, on the thread that did it. It must not throw
  /// or destroy the filter.
  std::function<void(const absl::Status&, const Diagnostics&)> on_reload = {};
  /// Whether each process starts threads for the above, which it does at its first request or
  /// `upkeep`, and never in `open`. If not, the host calls `upkeep`.
  bool start_threads = true;
  /// Receives the lines for the host's log: the policy's warnings, the result of each reload, the
  /// start and end of an outage of the store, and units that cannot be billed. An outage takes a
  /// few lines, however many requests it affects. It is called by `open`, `reload`, `upkeep`, the
  /// destructor and the filter's thread, possibly at once, but never during a request. It must not
  /// destroy the filter.
  LogSink on_log = {};
  /// Turn it off to keep the policy's warnings out of `on_log`, as under CGI, where each request
  /// would repeat them.
  bool log_policy_warnings = true;

  /// For any filter: leaves CORS preflights to the host where the policy has no `cors`, so that a
  /// backend can answer them. They are free and need no key, so the host must pass on neither the
  /// query nor the body of one that `Admission::is_preflight`, and must send no body in reply.
  bool forward_preflights = false;

  /// For `open`: says that several processes serve requests. A policy with pools is then refused
  /// unless the store names a file through which they can share those.
  bool several_processes = false;
  /// For any filter: where requests wait, if it is shared with others. By default a filter makes
  /// its own, on the store's `pools_file`. That starts a thread at the first wait, even without
  /// `start_threads`.
  std::shared_ptr<Queue> queue = {};
};

/// What the host is to do with one request. It keeps no view of the request, and may outlive its
/// filter and a reload. Move-only, and for one thread at a time.
class Admission {
 public:
  /// True if the filter has answered the request, with a refusal, the published prices or a CORS
  /// preflight: send `status`, the headers and `body`, and render nothing. False if the host is to
  /// serve it, adding the headers to its own response.
  [[nodiscard]] bool answered() const { return answer_.status != 0; }

  /// True for a CORS preflight, which must never get a map. Without the option
  /// `forward_preflights`, the filter has always answered it.
  [[nodiscard]] bool is_preflight() const { return is_preflight_; }

  /// The answer's status; 200 if the host is to serve.
  int status() const { return answered() ? answer_.status : 200; }

  /// Calls `add(name, value)` for each header, `Content-Type` of an answer included. A name lasts
  /// for ever, and a value for that call only. Never allocates for a request that the host is to
  /// serve.
  void for_each_header(absl::FunctionRef<void(std::string_view, std::string_view)> add) const;

  /// The answer's body, valid as long as this admission; empty if the host is to serve.
  std::string_view body() const { return answer_.body; }

  /// The request's target or path, escaped or not, as the backend is to see it: without the
  /// policy's `identity.path_prefix`, if the request came below that. It is a view of `target`.
  std::string_view without_key_prefix(std::string_view target) const;

  /// For logs. The published prices and a preflight count as allowed, and free.
  const Decision& decision() const { return core_; }

  /// Lowers the charge to what the work came to. Only the first call counts, and without one the
  /// request stays charged. Does nothing for an answered request. Never waits for the network.
  void settle(const Result& result) noexcept { core_.settle(result); }

  /// True if the request has a pool and holds no slot of it, because of `WaitOptions::defer_slot`
  /// or `release_slot`. Pass it to `Filter::wait_for_slot` before rendering.
  [[nodiscard]] bool needs_slot() const noexcept { return core_.needs_slot(); }

  /// Gives back the request's slot, if it holds one, and leaves the admission open. It is for a
  /// host that settles long after its renderer has finished. Blocks as `finish` does.
  void release_slot() noexcept { core_.release_slot(); }

  /// Says that the host has ended its work on the request, which frees its slot, and tells the
  /// observers. The destructor does that otherwise. A later `settle` does nothing. It waits for
  /// nothing but the pool's lock, which is held for microseconds.
  void finish() noexcept { core_.finish(); }

 private:
  friend class PendingRequest;

  Admission(tilegate::Admission&& core, std::string_view origin, detail::Answer answer)
      : core_(std::move(core)), origin_(origin), answer_(std::move(answer)) {}

  /// Has `decide()` make the decision in its place, which saves moving it.
  template <typename Decide>
  Admission(Decide decide, std::string_view origin) : core_(decide()), origin_(origin) {}

  tilegate::Admission core_;
  std::string_view origin_;  // The entry of the policy's `cors` that admits the request's.
  detail::Answer answer_;
  bool is_preflight_ = false;
  std::size_t prefix_segments_ = 0;
  std::shared_ptr<Awaited> awaited_;  // What a later wait for a slot needs.
};

/// How a request is read and what it would cost. Self-contained. Members may be added.
struct Quote {
  /// `allowed` if it has a price that is not above `max_cost`; else `no_route`, `bad_request` or
  /// `too_expensive`.
  Outcome outcome = Outcome::allowed;
  std::string detail;                  ///< Why it is refused.
  std::string domain;                  ///< Empty with `no_route`.
  std::string channel;                 ///< Empty if none matches.
  MapRequest request;                  ///< As far as it could be read.
  std::optional<Price> price;          ///< 0 for a free request.
  std::shared_ptr<const void> anchor;  ///< Keeps alive the text that `request` points to.
};

/// Every call is thread-safe, and a decision never throws. Move-only; it may be destroyed while
/// callbacks are outstanding.
class Filter {
 public:
  /// Loads a policy file and opens a store. Blocks on the disk. Fails with every error of the
  /// policy, or with what is wrong with the URL, the metrics file or the audit folder.
  static absl::StatusOr<Filter> open(const std::string& policy_path,
                                     std::string_view store_url = "memory:",
                                     FilterOptions options = {});

  /// The same on a store of the host's own, which must not be null.
  static absl::StatusOr<Filter> open(const std::string& policy_path,
                                     std::shared_ptr<CounterStore> store,
                                     FilterOptions options = {});

  /// Over a gate that the host has made, which must not be null. The options for `open` have no
  /// effect: give the gate its observers, and replace its policy.
  explicit Filter(std::shared_ptr<Gate> gate, FilterOptions options = {});

  Filter(Filter&&) noexcept;
  Filter& operator=(Filter&&) noexcept;
  /// Refuses the requests that still wait. One that was made by `open` also sends the store what it
  /// has yet to bill, which takes a few seconds at most. What is left then is logged and counted.
  ~Filter();

  /// Whether `admit` must be given this request's body; ask once its headers are in. If so, read
  /// it, stopping once it is longer than `max_body_size`. False also when `Content-Length` is past
  /// that limit, for `admit` refuses such a request unread. Never blocks.
  bool needs_body(const Request& request) const noexcept;

  /// Routes, identifies, prices and charges. Blocks on a remote store, until its deadline at most;
  /// for the published prices, once for each domain. It never waits for a bucket or takes a slot,
  /// whatever the policy says; `admit_or_wait` does.
  [[nodiscard]] Admission admit(const Request& request) const noexcept;

  /// The same without blocking. `done` is called exactly once: before this returns, or later on
  /// the store's thread. It must not throw or block.
  void admit(const Request& request, std::function<void(Admission)> done) const noexcept;

  /// `admit`, but a request waits for its buckets and for a slot as the policy says. Blocks for
  /// that long. An admission that the host is to serve holds its slot until it finishes.
  [[nodiscard]] Admission admit_or_wait(const Request& request,
                                        const WaitOptions& options = {}) const noexcept;

  /// The same without blocking. `done` is called exactly once: before this returns, on the store's
  /// or the queue's thread, or by `cancel`. It must not throw, block or destroy the filter.
  WaitHandle admit_or_wait(const Request& request, const WaitOptions& options,
                           std::function<void(Admission)> done) const noexcept;

  /// Gets a slot for an admission that `needs_slot`, and hands any other back at once. One that
  /// gets none comes back answered and is not billed. Blocks as `admit_or_wait` does.
  [[nodiscard]] static Admission wait_for_slot(Admission admission,
                                               const WaitOptions& options = {}) noexcept;
  /// The same without blocking.
  static WaitHandle wait_for_slot(Admission admission, const WaitOptions& options,
                                  std::function<void(Admission)> done) noexcept;

  /// Whether the policy in force has a pool or a `max_wait`. If not, the blocking `admit_or_wait`
  /// blocks no longer than `admit`. Never blocks.
  bool waiting_enabled() const noexcept;

  /// Reads and prices a request, with no identity and no charge. A `tier` in the request brings
  /// that tier's `cost`. Never blocks.
  Quote quote(const Request& request) const;

  /// Reads the policy file again and puts it in force, keeping all counters. Blocks on the disk,
  /// but blocks no request. A failure changes nothing; a filter that was not made by `open` always
  /// fails. `diagnostics`, if set, receives every error and warning.
  absl::Status reload(Diagnostics* diagnostics = nullptr);

  /// The answer to a Prometheus scrape, of type `kMetricsContentType`. Blocks on the store, so keep
  /// it off an event loop. Fails without the option `metrics`, or without `tilegate::prometheus`.
  absl::StatusOr<std::string> metrics() const;

  /// Keeps the policy, the audit trail, the metrics and the store up to date.
  ///
  /// With `start_threads` it never blocks, and is optional: a worker calls it as it starts, to
  /// watch the policy before its first request. Without, call it one to ten times a second; it then
  /// blocks on the disk.
  void upkeep();

  Gate& gate() const;
  /// Where its requests wait. It is never null, and stays the same for as long as the filter lives.
  const std::shared_ptr<Queue>& queue() const;

 private:
  struct State;

  static absl::StatusOr<Filter> open_with(const std::string& policy_path,
                                          detail::MakeStore make_store, FilterOptions options);

  std::unique_ptr<State> state_;
};

}  // namespace tilegate::http
