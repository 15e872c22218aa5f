#include <optional>
#include <string>
#include <vector>

#include "fuzz/budget.hpp"
#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "support/hostile_requests.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::fuzz {
namespace {

/// Large enough that quadratic work breaks its budget, and small enough to try many.
constexpr std::size_t kLargestRequest = 65'536;

http::Admission admit_within_budget(const http::Filter& filter, const http::Request& request,
                                    std::size_t size) {
  // The size of the published prices follows the policy, not the request.
  if (filter.quote(request).price == Price{}) return filter.admit(request);
  const Budget linear = {0.15 + 4e-6 * static_cast<double>(size), 1'500'000 + 24 * size};
  std::optional<http::Admission> admission;
  require_within(linear, [&] { admission = filter.admit(request); });
  return *std::move(admission);
}

}  // namespace

void try_request(std::string_view input) {
  const std::string whole = test::Repetition::expand(input, kLargestRequest);
  input = whole;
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

  static const http::Filter filter = test::open_filter_of_every_protocol();
  const http::Admission admission = admit_within_budget(filter, request, whole.size());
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
