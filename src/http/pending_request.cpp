#include "http/pending_request.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "http/message.hpp"
#include "http/published_prices.hpp"

namespace tilegate::http {
namespace {

/// Whether a client's list of method or header names is safe to send back in a header.
bool is_name_list(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(),
                                      [](unsigned char c) { return absl::ascii_isprint(c); });
}

detail::Answer preflight_answer(const Request& request, std::string_view origin) {
  detail::Answer answer{204};
  answer.headers.emplace_back("Vary",
                              "Access-Control-Request-Method, Access-Control-Request-Headers");
  if (origin.empty()) return answer;
  const auto grant = [&](std::string_view name, std::string_view asked_in) {
    const std::string_view asked = header(request, asked_in);
    if (is_name_list(asked)) answer.headers.emplace_back(name, asked);
  };
  grant("Access-Control-Allow-Methods", "access-control-request-method");
  grant("Access-Control-Allow-Headers", "access-control-request-headers");
  answer.headers.emplace_back("Access-Control-Max-Age", "7200");  // The most that Chromium keeps.
  return answer;
}

detail::Answer prices_answer(const std::vector<DomainBalance>& balances) noexcept {
  try {
    return {200,
            {{"Content-Type", "application/json"}, {"Cache-Control", "no-store"}},
            published_prices(balances)};
  } catch (const std::bad_alloc&) {
    return {503};
  }
}

}  // namespace

/// A request that waits for a remote store, a bucket or a slot.
struct Awaited {
  /// Returns null if there is no memory.
  static Awaited* make(const RoutedRequest& routed) noexcept try {
    auto awaited = std::make_shared<Awaited>();
    awaited->origin = routed.allowed_origin();
    awaited->prefix_segments = routed.prefix_segments();
    return (awaited->self = awaited).get();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  std::string_view origin;
  std::size_t prefix_segments = 0;
  RefusalContext context;
  PendingRequest::Callback done;
  std::shared_ptr<Awaited> self;  ///< Until `done` is called.
};

/// Gathers the caller's balance in each domain, for the published prices.
class PendingRequest::PriceList {
 public:
  explicit PriceList(PendingRequest& pending) : origin_(pending.routed_.allowed_origin()) {
    const detail::ResolvedDomain* const only = pending.routed_.only_domain();
    for (const detail::ResolvedDomain& domain : pending.held_->policy->compiled().domains) {
      if (only == nullptr || only == &domain) balances_.push_back({&domain});
    }
    outstanding_ = balances_.size() + 1;
  }

  std::size_t size() const { return balances_.size(); }

  /// `identity` asking for its balance in one domain.
  detail::Inquiry balance_inquiry(detail::Inquiry identity, std::size_t index) const {
    identity.domain = balances_[index].domain;
    identity.purpose = detail::Inquiry::Purpose::balance;
    return identity;
  }

  /// From any thread, once for each index.
  void set_balance(std::size_t index, const Decision& balance) {
    if (balance.outcome() == Outcome::unauthenticated) unauthenticated_ = true;
    balances_[index].balance = balance;
  }

  /// Makes the decision that observers see, once every balance has been asked for: a gate refuses
  /// an unknown caller without waiting. The prices need no identity, but a wrong one is refused.
  void decide(PendingRequest& pending, detail::Inquiry identity) {
    const bool claims_identity =
        identity.wrong_key || identity.key_holder != nullptr || !identity.caller.name.empty();
    identity.domain = pending.routed_.domain();
    if (claims_identity && unauthenticated_) {
      identity.flaw = detail::Inquiry::Flaw::unreadable;  // Ends the decision after identifying.
    } else {
      identity.purpose = detail::Inquiry::Purpose::free;
    }
    core_ = pending.gate_.decide(pending.held_, identity);
  }

  /// Counts off one balance, or the decision. The last of them calls `done` and deletes the list.
  static void count_off(PriceList* list) {
    if (--list->outstanding_ > 0) return;
    const std::unique_ptr<PriceList> owned(list);
    owned->done(owned->admission());
  }

  Admission admission() {
    if (!core_->allowed()) return admission_of(*std::move(core_), origin_, {});
    return {*std::move(core_), origin_, prices_answer(balances_)};
  }

  Callback done;

 private:
  std::string_view origin_;
  std::vector<DomainBalance> balances_;
  std::optional<tilegate::Admission> core_;
  std::atomic<bool> unauthenticated_{false};
  std::atomic<std::size_t> outstanding_{0};
};

PendingRequest::PendingRequest(const Gate& gate, const Request& request,
                               const FilterOptions& options) noexcept
    : gate_(gate.core()),
      request_(request),
      held_(gate_.snapshot()),
      routed_(request, *held_->policy, options) {
  routed_.scan();
  routed_.anticipate_charge(*gate_.services().store);
  if (!gate_.services().observers.empty()) routed_.read_traceparent();
}

Admission PendingRequest::admit() noexcept {
  try {
    if (routed_.purpose() == Purpose::preflight) return admit_preflight();
    if (asks_for_prices()) return admit_prices();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
  return admit_service();
}

Admission PendingRequest::admit_service() {
  detail::Inquiry inquiry = routed_.inquiry();
  Admission admission([&] { return gate_.decide(std::move(held_), inquiry); },
                      routed_.allowed_origin());
  admission.prefix_segments_ = routed_.prefix_segments();
  if (!admission.core_.allowed()) admission.answer_ = refusal(admission.core_, refusal_context());
  return admission;
}

void PendingRequest::admit(Callback done) noexcept {
  if (!gate_.services().store->may_wait() || (routed_.is_free() && !asks_for_prices())) {
    return done(admit());
  }
  try {
    if (asks_for_prices()) return admit_prices(done);
  } catch (const std::bad_alloc&) {
    return done(out_of_memory());
  }
  Awaited* const awaited = Awaited::make(routed_);
  if (awaited == nullptr) return done(out_of_memory());
  detail::Inquiry inquiry = routed_.inquiry();
  tilegate::Admission prepared = gate_.prepare(held_, inquiry);
  awaited->context = refusal_context();
  awaited->done = std::move(done);
  gate_.complete(std::move(prepared), inquiry, deliver(awaited));
}

WaitHandle PendingRequest::admit_or_wait(Queue& queue, const WaitOptions& options,
                                         Callback done) noexcept {
  if (!policy().compiled().has_waits || routed_.purpose() != Purpose::service) {
    admit(std::move(done));
    return {};
  }
  Awaited* const awaited = Awaited::make(routed_);
  if (awaited == nullptr) {
    done(out_of_memory());
    return {};
  }
  detail::Inquiry inquiry = routed_.inquiry();
  if (routed_.is_free()) routed_.read_address();  // A pool tells callers apart by it.
  tilegate::Admission prepared = gate_.prepare(held_, inquiry);
  awaited->context = refusal_context();
  awaited->done = std::move(done);
  return queue.complete(gate_, std::move(prepared), inquiry, options, deliver(awaited));
}

WaitHandle PendingRequest::wait_for_slot(Admission&& admission, const WaitOptions& options,
                                         Callback done) noexcept {
  if (!admission.needs_slot()) {
    done(std::move(admission));
    return {};
  }
  Awaited* const awaited = admission.awaited_.get();
  awaited->self = std::move(admission.awaited_);
  awaited->done = std::move(done);
  return Queue::wait_for_slot(std::move(admission.core_), options, deliver(awaited));
}

/// It holds only a pointer, so making it cannot fail.
Queue::Callback PendingRequest::deliver(Awaited* awaited) {
  return [awaited](tilegate::Admission core) {
    std::shared_ptr<Awaited> owned = std::move(awaited->self);
    const Callback done = std::exchange(owned->done, nullptr);
    Admission admission = admission_of(std::move(core), owned->origin, owned->context);
    admission.prefix_segments_ = owned->prefix_segments;
    if (!admission.decision().pool().empty()) admission.awaited_ = std::move(owned);
    done(std::move(admission));
  };
}

Admission PendingRequest::admission_of(tilegate::Admission&& core, std::string_view origin,
                                       const RefusalContext& context) noexcept {
  detail::Answer answer = core.allowed() ? detail::Answer() : refusal(core, context);
  return {std::move(core), origin, std::move(answer)};
}

bool PendingRequest::asks_for_prices() const {
  return routed_.purpose() == Purpose::prices && !routed_.reading().flaw;
}

RefusalContext PendingRequest::refusal_context() {
  routed_.find_service();
  Reading& reading = routed_.reading();
  // Other channels' readers know a service only where they met an OGC request.
  const bool speaks_ows =
      routed_.is_read_as(Protocol::ows) || reading.service != protocols::OgcService::unknown;
  return {std::move(reading.flaw), speaks_ows, reading.service, reading.version,
          routed_.caller().origin};
}

Admission PendingRequest::admit_preflight() {
  const bool forwards = routed_.options().forward_preflights && routed_.settings().cors.empty();
  const std::string_view origin = routed_.allowed_origin();
  detail::Answer answer = forwards ? detail::Answer() : preflight_answer(request_, origin);
  detail::Inquiry inquiry = routed_.inquiry();
  Admission admission(gate_.decide(held_, inquiry), origin, std::move(answer));
  admission.is_preflight_ = true;
  admission.prefix_segments_ = routed_.prefix_segments();
  return admission;
}

Admission PendingRequest::admit_prices() {
  PriceList list(*this);
  const detail::Inquiry identity = routed_.identity();
  for (std::size_t i = 0; i < list.size(); ++i) {
    detail::Inquiry inquiry = list.balance_inquiry(identity, i);
    list.set_balance(i, gate_.decide(held_, inquiry));
  }
  list.decide(*this, identity);
  return list.admission();
}

void PendingRequest::admit_prices(Callback& done) {
  auto* const list = new PriceList(*this);  // Nothing below throws.
  list->done = std::move(done);
  const detail::Inquiry identity = routed_.identity();
  for (std::size_t i = 0; i < list->size(); ++i) {
    detail::Inquiry inquiry = list->balance_inquiry(identity, i);
    gate_.complete(gate_.prepare(held_, inquiry), inquiry,
                   [list, i](const tilegate::Admission& balance) {
                     list->set_balance(i, balance);
                     PriceList::count_off(list);
                   });
  }
  list->decide(*this, identity);
  PriceList::count_off(list);
}

Admission PendingRequest::out_of_memory() noexcept {
  const Caller nobody;
  detail::Inquiry inquiry = {nobody};
  inquiry.flaw = detail::Inquiry::Flaw::oversized;
  return {gate_.decide(held_, inquiry), {}, {503}};
}

}  // namespace tilegate::http
