// A filter joins the handling of requests in src/http with a life cycle.

#include "tilegate/http/filter.hpp"

#include <utility>

#include "host/lifecycle.hpp"
#include "http/pending_request.hpp"
#include "http/quote.hpp"
#include "http/routed_request.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::http {

struct Filter::State {
  std::shared_ptr<Gate> gate;
  FilterOptions options;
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
  Filter filter(lifecycle->gate(), std::move(options));
  filter.state_->lifecycle = std::move(lifecycle);
  return filter;
}

Filter::Filter(std::shared_ptr<Gate> gate, FilterOptions options)
    : state_(std::make_unique<State>()) {
  state_->gate = std::move(gate);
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
  if (state_->lifecycle) state_->lifecycle->ensure_thread();
  return PendingRequest(*state_->gate, request, state_->options).admit();
}

void Filter::admit(const Request& request, std::function<void(Admission)> done) const noexcept {
  if (state_->lifecycle) state_->lifecycle->ensure_thread();
  PendingRequest(*state_->gate, request, state_->options).admit(std::move(done));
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
}

Gate& Filter::gate() const { return *state_->gate; }

}  // namespace tilegate::http
