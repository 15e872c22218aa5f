#include <vector>

#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::fuzz {
namespace {

/// A channel for every protocol, and no limits: a result depends on its request alone.
const http::Filter& filter_of_every_protocol() {
  static const http::Filter filter = [] {
    http::FilterOptions options;
    options.load.amend = [](PolicyDefinition& policy) {
      policy.trusted_proxies = {Network(Address::v4(0x7F000001), 8)};
    };
    return http::Filter::open(TILEGATE_TEST_DATA "/requests-policy.yaml", "memory:", options)
        .value();
  }();
  return filter;
}

}  // namespace

void try_request(std::string_view input) {
  http::Request request;
  request.method = detail::take_until(input, ' ');
  request.target = detail::take_until(input, '\n');
  std::vector<http::Field> headers;
  for (std::string_view line; !(line = detail::take_until(input, '\n')).empty();) {
    const std::string_view name = detail::take_until(line, ':');
    headers.push_back({name, line});
  }
  request.headers = headers;
  request.body = input;
  request.peer = Address::v4(0x7F000001);

  const http::Filter& filter = filter_of_every_protocol();
  const http::Admission admission = filter.admit(request);
  require_sendable(admission);
  require(admission.status() < 500, "a bad request is not the server's error");
  if (admission.answered()) return;

  const Price price = admission.decision().price();
  require(price.quota >= 0 && price.quota <= kMaxUnits, "a price is within its range");
  if (price.quota == 0) return;
  require(filter.quote(request).price == price, "the quote is the price");
  if (filter.needs_body(request)) return;
  request.body = {};
  require(filter.quote(request).price == price, "a body that is not needed changes no price");
}

}  // namespace tilegate::fuzz
