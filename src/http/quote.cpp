#include "http/quote.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "http/routed_request.hpp"

namespace tilegate::http {
namespace {

void move_text_into(TextArena& arena, MapRequest& request) {
  for (std::string_view& layer : request.layers) layer = arena.keep(layer);
  for (MapRequest& part : request.parts) move_text_into(arena, part);
}

void set_quoted_price(Quote& quote, const detail::Pricing& pricing) {
  const Estimate estimate = pricing.model->estimate(quote.request);
  if (!estimate.refusal.empty()) {
    quote.outcome = Outcome::too_expensive;
    quote.detail = estimate.refusal;
    return;
  }
  quote.price = {std::clamp<Units>(estimate.price.bucket, 0, kMaxUnits),
                 std::clamp<Units>(estimate.price.quota, 0, kMaxUnits)};
  const Units cost = std::max(quote.price->bucket, quote.price->quota);
  if (const Units most = pricing.settings.max_cost.value_or(kMaxUnits); cost > most) {
    quote.outcome = Outcome::too_expensive;
    quote.detail = fmt::format("The request costs {}, and max_cost is {}.", cost, most);
  }
}

}  // namespace

Quote make_quote(const Request& request, const Policy& policy, const FilterOptions& options) {
  RoutedRequest routed(request, policy, options);
  routed.scan();
  routed.read();
  const detail::Inquiry inquiry = routed.inquiry();

  Quote quote;
  if (routed.domain() != nullptr) quote.domain = routed.domain()->name;
  if (routed.channel() != nullptr) quote.channel = routed.channel()->name;
  quote.request = std::move(routed.reading().request);
  auto text = std::make_shared<TextArena>();
  move_text_into(*text, quote.request);
  quote.anchor = std::move(text);

  if (inquiry.domain == nullptr && !inquiry.free && !inquiry.oversized) {
    quote.outcome = Outcome::no_route;
    quote.detail = "No channel matches this request.";
  } else if (inquiry.unreadable) {
    quote.outcome = Outcome::bad_request;
    quote.detail = routed.reading().flaw->detail;
  } else if (inquiry.free) {
    quote.price = Price{};
  } else {
    set_quoted_price(quote, inquiry.domain->pricing(policy.compiled().find_tier(request.tier)));
  }
  return quote;
}

}  // namespace tilegate::http
