#include "http/quote.hpp"

#include <fmt/format.h>

#include <memory>
#include <string>
#include <utility>

#include "http/routed_request.hpp"

namespace tilegate::http {
namespace {

void move_text_into(protocols::TextArena& arena, MapRequest& request) {
  for (std::string_view& layer : request.layers) layer = arena.keep(layer);
  for (MapRequest& part : request.parts) move_text_into(arena, part);
}

void set_quoted_price(Quote& quote, const detail::ResolvedDomain& domain,
                      const detail::Plan* plan) {
  detail::DecisionState state;
  state.domain = &domain;
  state.plan = plan;
  if (detail::set_price(state, quote.request) || state.ceiling) quote.price = state.charge.price;
  quote.outcome = state.outcome;
  quote.detail = !state.ceiling ? std::string(state.reason)
                                : fmt::format("The request costs {}, and max_cost is {}.",
                                              detail::larger_part(*quote.price), *state.ceiling);
}

}  // namespace

Quote make_quote(const Request& request, const Policy& policy, const FilterOptions& options) {
  RoutedRequest routed(request, policy, options);
  routed.scan();
  detail::Inquiry inquiry = routed.inquiry();
  if (inquiry.reader != nullptr) inquiry.flaw = inquiry.reader->read().flaw;
  using Kind = detail::Inquiry::Flaw;

  Quote quote;
  if (routed.domain() != nullptr) quote.domain = routed.domain()->name;
  if (routed.channel() != nullptr) quote.channel = routed.channel()->name;
  quote.request = std::move(routed.reading().request);
  auto text = std::make_shared<protocols::TextArena>();
  move_text_into(*text, quote.request);
  quote.anchor = std::move(text);

  if (inquiry.domain == nullptr && !routed.is_free() && inquiry.flaw != Kind::oversized) {
    quote.outcome = Outcome::no_route;
    quote.detail = "No channel matches this request.";
  } else if (inquiry.flaw != Kind::none) {
    quote.outcome = Outcome::bad_request;
    quote.detail = routed.reading().flaw->detail;
  } else if (routed.is_free()) {
    quote.price = Price{};
  } else {
    set_quoted_price(quote, *inquiry.domain, policy.compiled().find_tier(request.tier));
  }
  return quote;
}

}  // namespace tilegate::http
