// What a customer may see. The consumer always comes from the key, and never from a parameter.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "admin/error.hpp"
#include "console/operations.hpp"
#include "tilegate/detail/percent_decoding.hpp"

namespace tilegate::console {
namespace {

/// Prices are also published to anonymous callers, and to a key that is used from the wrong place.
bool admits_consumer(const Json& prices) {
  const Json& domains = prices.at("domains");
  return prices.at("consumer").is_string() &&
         std::any_of(domains.begin(), domains.end(),
                     [](const Json& domain) { return domain.at("access") == "allowed"; });
}

/// Asks the filter, so that a key works here only if it would at a server. The request names no
/// origin, so a key that is restricted to web sites, where any visitor can read it, does not.
Json published_prices_for(Call& call) {
  const std::string key = bearer_token(call.request);
  const auto open = admin::catch_errors([&] { return &call.site.filter(); });
  if (!open.ok()) throw Problem(503, "usage cannot be read at the moment");
  const std::shared_ptr<const Policy> policy = (*open)->gate().policy();
  const Identity& identity = policy->definition().identity;

  std::string target = policy->definition().prices_path;
  if (identity.header.empty())
    target += '?' + identity.parameter + '=' + detail::percent_encode_but(key, "");
  const bool is_bearer = detail::equals_ignoring_case(identity.header, "authorization");
  const std::string value = is_bearer ? "Bearer " + key : key;
  const std::array<http::Field, 1> headers = {{{identity.header, value}}};
  const http::Admission answer = (*open)->admit({"GET", target, headers, "", call.request.peer});

  Json prices = Json::parse(answer.body(), nullptr, /*allow_exceptions=*/false);
  const bool is_known = answer.status() == 200 && admits_consumer(prices);
  wait_for_turn(call.site.key_throttle(), call.request, is_known);
  if (!is_known) {
    throw Problem(401,
                  "this key is not valid here; it may be mistyped, expired, or restricted to "
                  "certain web sites or addresses");
  }
  prices["timezone"] = policy->definition().timezone.value;
  return prices;
}

}  // namespace

Reply get_account(Call& call) { return json_reply(published_prices_for(call)); }

Reply get_account_history(Call& call) {
  const std::string consumer = published_prices_for(call).at("consumer");
  try {
    return json_reply(history_json(call, consumer));
  } catch (const admin::Error& error) {
    if (admin::is_invalid_option(error.status())) throw;
    // The cause may name the operator's files and servers.
    throw Problem(503, "no usage history is available for this period");
  }
}

}  // namespace tilegate::console
