// A filter joins the handling of requests in src/http with a life cycle.

#include "tilegate/http/filter.hpp"

#include <utility>

#include "host/lifecycle.hpp"
#include "http/pending_request.hpp"
#include "http/quote.hpp"
#include "http/routed_request.hpp"
#include "pool/blocking.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::http {

struct Filter::State {
  /// Starts the filter's thread too, if need be.
  PendingRequest begin(const Request& request) const {
    if (lifecycle) lifecycle->ensure_thread();
    return {*gate, request, options};
  }

  std::shared_ptr<Gate> gate;
  FilterOptions options;  // Its queue ends before the gate, which it may give refunds.
  std::unique_ptr<host::Lifecycle> lifecycle;  // Null unless it was opened from a file.
};

absl::StatusOr<Filter> Filter::open(const std::string& policy_path, std::string_view store_url,
                                    FilterOptions options) {
  return open_with(policy_path, [&] { return open_store(store_url); }, std::move(options));
}

absl::StatusOr<Filter> Filter::open(const std::string& policy_path,
                                    std::shared_ptr<CounterStore> store, FilterOptions options) {
  return open_with(policy_path, [&] { return store; }, std::move(options));
}

absl::StatusOr<Filter> Filter::open_with(const std::string& policy_path,
                                         detail::MakeStore make_store, FilterOptions options) {
  auto lifecycle = std::make_unique<host::Lifecycle>(policy_path, options);
  if (absl::Status status = lifecycle->open(make_store); !status.ok()) return status;
  options.queue = lifecycle->queue();
  Filter filter(lifecycle->gate(), std::move(options));
  filter.state_->lifecycle = std::move(lifecycle);
  return filter;
}

Filter::Filter(std::shared_ptr<Gate> gate, FilterOptions options)
    : state_(std::make_unique<State>()) {
  state_->gate = std::move(gate);
  if (!options.queue)
    options.queue =
        host::make_queue(state_->gate->store(), state_->gate->core().services().clock, options);
  state_->options = std::move(options);
}

Filter::Filter(Filter&&) noexcept = default;
Filter& Filter::operator=(Filter&&) noexcept = default;
Filter::~Filter() = default;

bool Filter::needs_body(const Request& request) const noexcept {
  if (!RoutedRequest::may_have_body(request)) return false;
  const auto held = state_->gate->core().snapshot();
  return RoutedRequest(request, *held->policy, state_->options).needs_body();
}

Admission Filter::admit(const Request& request) const noexcept {
  PendingRequest pending = state_->begin(request);
  state_->gate->core().note_call_that_cannot_wait(pending.policy());
  return pending.admit();
}

void Filter::admit(const Request& request, std::function<void(Admission)> done) const noexcept {
  PendingRequest pending = state_->begin(request);
  state_->gate->core().note_call_that_cannot_wait(pending.policy());
  pending.admit(std::move(done));
}

Admission Filter::admit_or_wait(const Request& request, const WaitOptions& options) const noexcept {
  PendingRequest pending = state_->begin(request);
  if (!pending.policy().compiled().has_waits) return pending.admit();
  return pool::block_on<Admission>(options, [&](PendingRequest::Callback done) {
    return pending.admit_or_wait(*queue(), options, std::move(done));
  });
}

WaitHandle Filter::admit_or_wait(const Request& request, const WaitOptions& options,
                                 std::function<void(Admission)> done) const noexcept {
  return state_->begin(request).admit_or_wait(*queue(), options, std::move(done));
}

Admission Filter::wait_for_slot(Admission admission, const WaitOptions& options) noexcept {
  return pool::block_on<Admission>(options, [&](PendingRequest::Callback done) {
    return wait_for_slot(std::move(admission), options, std::move(done));
  });
}

WaitHandle Filter::wait_for_slot(Admission admission, const WaitOptions& options,
                                 std::function<void(Admission)> done) noexcept {
  return PendingRequest::wait_for_slot(std::move(admission), options, std::move(done));
}

bool Filter::waiting_enabled() const noexcept {
  return state_->gate->core().snapshot()->policy->compiled().has_waits;
}

Quote Filter::quote(const Request& request) const {
  return make_quote(request, *state_->gate->policy(), state_->options);
}

absl::Status Filter::reload(Diagnostics* diagnostics) {
  if (!state_->lifecycle) {
    return absl::FailedPreconditionError(
        "this filter was not opened from a policy file; call gate().replace_policy()");
  }
  return state_->lifecycle->reload(diagnostics);
}

absl::StatusOr<std::string> Filter::metrics() const {
  if (state_->lifecycle) return state_->lifecycle->metrics();
  return absl::FailedPreconditionError(
      "this filter was not opened from a policy file; give its gate a Metrics, and ask that");
}

void Filter::upkeep() {
  if (state_->lifecycle) return state_->lifecycle->upkeep();
  state_->gate->store().upkeep(state_->gate->clock().now());
  if (state_->options.on_log) queue()->write_log(state_->options.on_log);
}

Gate& Filter::gate() const { return *state_->gate; }

const std::shared_ptr<Queue>& Filter::queue() const { return state_->options.queue; }

}  // namespace tilegate::http
