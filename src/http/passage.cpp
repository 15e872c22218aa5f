#include "http/passage.hpp"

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

detail::Answer prices_answer(const std::vector<Standing>& standings) noexcept {
  try {
    return {200,
            {{"Content-Type", "application/json"}, {"Cache-Control", "no-store"}},
            published_prices(standings)};
  } catch (const std::bad_alloc&) {
    return {503};
  }
}

}  // namespace

/// A request whose charge a remote store has yet to answer.
struct Passage::Pending {
  std::string_view origin;
  RefusalContext context;
  Callback done = {};
};

/// Gathers the caller's balance in each domain, for the published prices.
class Passage::PriceList {
 public:
  explicit PriceList(Passage& passage)
      : caller_(passage.routed_.identity()), origin_(passage.routed_.allowed_origin()) {
    for (const detail::ResolvedDomain& domain : passage.held_->policy->compiled().domains) {
      const detail::ResolvedDomain* only = passage.routed_.only_domain();
      if (only == nullptr || only == &domain) standings_.push_back({&domain});
    }
    outstanding_ = standings_.size() + 1;
  }

  std::size_t size() const { return standings_.size(); }

  detail::Inquiry balance_inquiry(std::size_t index) const {
    detail::Inquiry inquiry = caller_;
    inquiry.domain = standings_[index].domain;
    return inquiry;
  }

  /// From any thread, once for each index.
  void set_balance(std::size_t index, const Decision& balance) {
    if (balance.outcome() == Outcome::unauthenticated) unauthenticated_ = true;
    standings_[index].balance = balance;
  }

  /// Makes the decision that observers see, once every balance has been asked for: a gate refuses
  /// an unknown caller without waiting. The prices need no identity, but a wrong one is refused.
  void decide(Passage& passage) {
    const bool claims_identity =
        caller_.wrong_key || caller_.account != nullptr || !caller_.caller.name.empty();
    detail::Inquiry inquiry = caller_;
    inquiry.domain = passage.routed_.domain();
    inquiry.unreadable = claims_identity && unauthenticated_;
    inquiry.free = !inquiry.unreadable;
    core_ = passage.gate_.decide(passage.held_, inquiry);
  }

  /// Counts off one balance, or the decision. The last of them calls `done` and deletes the list.
  static void count_off(PriceList* list) {
    if (--list->outstanding_ > 0) return;
    const std::unique_ptr<PriceList> owned(list);
    owned->done(owned->admission());
  }

  Admission admission() {
    if (!core_->allowed()) return concluded(*std::move(core_), origin_, {});
    return {*std::move(core_), origin_, prices_answer(standings_)};
  }

  Callback done;

 private:
  detail::Inquiry caller_;  // Its views are the request's: not for use in a callback.
  std::string_view origin_;
  std::vector<Standing> standings_;
  std::optional<tilegate::Admission> core_;
  std::atomic<bool> unauthenticated_{false};
  std::atomic<std::size_t> outstanding_{0};
};

Passage::Passage(const Gate& gate, const Request& request, const FilterOptions& options) noexcept
    : gate_(gate),
      request_(request),
      held_(gate_.snapshot()),
      routed_(request, *held_->policy, options) {
  routed_.anticipate_charge(*gate_.services().store);
  routed_.scan();
}

Admission Passage::admit() noexcept {
  try {
    if (routed_.purpose() == Purpose::preflight) return admit_preflight();
    if (asks_for_prices()) return admit_prices();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
  if (!routed_.is_read()) {
    if (std::optional<Admission> refused = check_caller_and_read()) return *std::move(refused);
  }
  return admit_service();
}

// Out of line: a tile has been read by matching its path, and one decision does all the rest.
[[gnu::noinline]] std::optional<Admission> Passage::check_caller_and_read() {
  std::optional<tilegate::Admission> refused = gate_.check_caller(held_, traced_inquiry());
  if (!refused) {
    routed_.read();
    return std::nullopt;
  }
  routed_.find_service();
  return concluded(*std::move(refused), routed_.allowed_origin(), refusal_context());
}

Admission Passage::admit_service() {
  Admission admission([&] { return gate_.decide(std::move(held_), traced_inquiry()); },
                      routed_.allowed_origin());
  if (!admission.core_.allowed()) admission.answer_ = refusal(admission.core_, refusal_context());
  return admission;
}

void Passage::admit(Callback done) noexcept {
  if (!gate_.services().store->may_wait() || (routed_.is_free() && !asks_for_prices()))
    return done(admit());
  if (!routed_.is_read()) {
    if (std::optional<Admission> refused = check_caller_and_read()) {
      return done(*std::move(refused));
    }
  }
  Pending* pending = nullptr;
  try {
    if (asks_for_prices()) return admit_prices(done);
    pending = new Pending{routed_.allowed_origin(), {}};
  } catch (const std::bad_alloc&) {
    return done(out_of_memory());
  }
  const detail::Inquiry inquiry = traced_inquiry();
  pending->context = refusal_context();
  pending->done = std::move(done);
  gate_.decide(held_, inquiry, [pending](tilegate::Admission core) {
    const std::unique_ptr<Pending> owned(pending);
    owned->done(concluded(std::move(core), owned->origin, owned->context));
  });
}

Admission Passage::concluded(tilegate::Admission&& core, std::string_view origin,
                             const RefusalContext& context) noexcept {
  detail::Answer answer = core.allowed() ? detail::Answer() : refusal(core, context);
  return {std::move(core), origin, std::move(answer)};
}

detail::Inquiry Passage::traced_inquiry() const {
  detail::Inquiry inquiry = routed_.inquiry();
  if (!gate_.observers().empty()) inquiry.caller.traceparent = header(request_, "traceparent");
  return inquiry;
}

bool Passage::asks_for_prices() const {
  return routed_.purpose() == Purpose::prices && !routed_.reading().flaw;
}

RefusalContext Passage::refusal_context() {
  Reading& reading = routed_.reading();
  // Other channels' readers know a service only where they met an OGC request.
  const bool speaks_ows =
      routed_.is_read_as(Protocol::ows) || reading.service != OgcService::unknown;
  return {std::move(reading.flaw), speaks_ows, reading.service, reading.version};
}

Admission Passage::admit_preflight() {
  const bool forwards = routed_.options().forward_preflights && routed_.settings().cors.empty();
  const std::string_view origin = routed_.allowed_origin();
  detail::Answer answer = forwards ? detail::Answer() : preflight_answer(request_, origin);
  Admission admission(gate_.decide(held_, routed_.inquiry()), origin, std::move(answer));
  admission.is_preflight_ = true;
  return admission;
}

Admission Passage::admit_prices() {
  PriceList list(*this);
  for (std::size_t i = 0; i < list.size(); ++i) {
    list.set_balance(i, gate_.decide(held_, list.balance_inquiry(i)));
  }
  list.decide(*this);
  return list.admission();
}

void Passage::admit_prices(Callback& done) {
  auto* const list = new PriceList(*this);  // Nothing below throws.
  list->done = std::move(done);
  for (std::size_t i = 0; i < list->size(); ++i) {
    gate_.decide(held_, list->balance_inquiry(i), [list, i](const tilegate::Admission& balance) {
      list->set_balance(i, balance);
      PriceList::count_off(list);
    });
  }
  list->decide(*this);
  PriceList::count_off(list);
}

Admission Passage::out_of_memory() noexcept {
  detail::Inquiry inquiry;
  inquiry.oversized = true;
  return {gate_.decide(held_, inquiry), {}, {503}};
}

}  // namespace tilegate::http
