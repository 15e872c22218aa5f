#include "tilegate/http/filter.hpp"

#include <mutex>
#include <utility>

#include "http/passage.hpp"
#include "http/quote.hpp"
#include "http/routed_request.hpp"
#include "tilegate/http/headers.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::http {

void Admission::for_each_header(
    absl::FunctionRef<void(std::string_view, std::string_view)> add) const {
  if (answered() && core_.allowed()) {
    detail::add_cors_headers(core_.internals().domain, origin_, true, add);
  } else {
    http::for_each_header(core_, add, origin_);
  }
  for (const auto& [name, value] : answer_.headers) add(name, value);
}

struct Filter::State {
  std::shared_ptr<Gate> gate;
  FilterOptions options;
  std::string policy_path;
  std::mutex reloading;  // Or a slow reload could put back a file that a later one had replaced.
};

absl::StatusOr<Filter> Filter::open(const std::string& policy_path, std::string_view store_url,
                                    FilterOptions options) {
  auto policy = load_policy(policy_path, options.load);
  if (!policy.ok()) return policy.status();
  auto store = open_store(store_url);
  if (!store.ok()) return store.status();
  auto gate =
      std::make_shared<Gate>(*std::move(policy), *std::move(store), std::move(options.gate));
  Filter filter(std::move(gate), std::move(options));
  filter.state_->policy_path = policy_path;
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
  const Gate::Held held = state_->gate->snapshot();
  return RoutedRequest(request, *held->policy, state_->options).needs_body();
}

Admission Filter::admit(const Request& request) const noexcept {
  return Passage(*state_->gate, request, state_->options).admit();
}

void Filter::admit(const Request& request, std::function<void(Admission)> done) const noexcept {
  Passage(*state_->gate, request, state_->options).admit(std::move(done));
}

Quote Filter::quote(const Request& request) const {
  return make_quote(request, *state_->gate->policy(), state_->options);
}

absl::Status Filter::reload(Diagnostics* diagnostics) {
  if (state_->policy_path.empty()) {
    return absl::FailedPreconditionError(
        "this filter was not opened from a policy file; call gate().replace_policy()");
  }
  LoadOptions options = state_->options.load;
  options.diagnostics = diagnostics;
  const std::lock_guard guard(state_->reloading);
  auto policy = load_policy(state_->policy_path, options);
  if (policy.ok()) state_->gate->replace_policy(*policy);
  return policy.status();
}

Gate& Filter::gate() const { return *state_->gate; }

}  // namespace tilegate::http
