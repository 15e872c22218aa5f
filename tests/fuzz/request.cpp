#include <optional>
#include <string>
#include <vector>

#include "fuzz/budget.hpp"
#include "fuzz/header_lines.hpp"
#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "support/hostile_requests.hpp"
#include "tilegate/detail/text.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::fuzz {
namespace {

/// Large enough that quadratic work breaks its budget, and small enough to try many.
constexpr std::size_t kLargestRequest = 65'536;

constexpr std::string_view kKey = "tg_TheKeyOfAcme";

/// What only some policies have: every place for a key, ranges, and readers for one server.
void add_optional_readers(PolicyDefinition& policy) {
  policy.identity.more_headers = {"authorization"};
  policy.identity.more_parameters = {"access_token"};
  policy.identity.path_prefix = {"/k/{key}"};
  Consumer& acme = policy.consumers.emplace_back(Consumer{"acme", {{}, always({})}});
  acme.keys.push_back({"web", digest_api_key(kKey)});
  acme.keys.back().origins = {"https://*.example.org", "none"};

  Channel geoserver = {"geoserver", "/geoserver/**", Protocol::ows};
  geoserver.server = ServerSoftware::geoserver;
  Channel qgis = {"qgis", "/qgis", Protocol::ows};
  qgis.server = ServerSoftware::qgis;
  Channel files = {"files", "/files/**"};
  files.block_size = 1000;
  files.file_size = 1'000'000;
  Domain& domain = policy.domains.front();
  domain.channels.insert(domain.channels.begin(), {geoserver, qgis, files});
  domain.settings.cors = std::vector<std::string>{"https://maps.example.org"};
}

/// Text that stands elsewhere in a request too, perhaps with escapes, may be quoted from there.
void require_key_is_kept_secret(const http::Admission& admission, std::string_view request) {
  if (admission.decision().consumer_id().empty() || request.find(kKey) != request.rfind(kKey) ||
      request.find('%') != request.npos) {
    return;
  }
  std::string response(admission.body());
  admission.for_each_header([&](std::string_view, std::string_view value) { response += value; });
  require(response.find(kKey) == response.npos, "a response does not hold the key");
}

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

bool try_request(std::string_view input) {
  const std::string whole = test::Repetition::expand(input, kLargestRequest);
  input = whole;
  http::Request request;
  request.method = detail::take_until(input, ' ');
  request.target = detail::take_until(input, '\n');
  const std::vector<http::Field> headers = take_headers(input);
  request.headers = headers;
  request.body = input;
  request.peer = Address::v4(0x7F000001);

  static const http::Filter filter = [] {
    http::FilterOptions options;
    options.load.amend = add_optional_readers;
    return test::open_filter_of_every_protocol(options);
  }();
  const http::Admission admission = admit_within_budget(filter, request, whole.size());
  require_sendable(admission);
  require(admission.status() < 500, "a bad request is not the server's error");
  require_key_is_kept_secret(admission, whole);
  if (admission.answered()) return false;

  const Price price = admission.decision().price();
  require(price.quota >= 0 && price.quota <= kMaxUnits, "a price is within its range");
  if (price.quota == 0) return true;
  require(filter.quote(request).price == price, "the quote is the price");
  if (filter.needs_body(request)) return true;
  request.body = {};
  require(filter.quote(request).price == price, "a body that is not needed changes no price");
  return true;
}

}  // namespace tilegate::fuzz
