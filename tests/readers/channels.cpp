#include "readers/channels.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <stdexcept>
#include <utility>

#include "tilegate/store/memory_store.hpp"

namespace tilegate::test {
namespace {

http::Filter filter_for(std::string_view cost, std::string_view channels,
                        std::shared_ptr<const CrsResolver> resolver) {
  const auto policy = parse_policy(std::string("grids: {swiss: [4000, 40, 0.5]}\n") +
                                   "domains:\n- name: maps\n  cost: " + std::string(cost) +
                                   "\n  channels: [" + std::string(channels) + R"(
    {name: ows, url_path: /ows, protocol: ows},
    {name: api, url_path: "/api/**", protocol: ogcapi},
    {name: arcgis, url_path: "/arcgis/**", protocol: arcgis},
    {name: xyz, url_path: "/xyz/{layers}/{z}/{x}/{y}"}])");
  if (!policy.ok()) throw std::invalid_argument(policy.status().ToString());
  http::FilterOptions options;
  options.crs_resolver = std::move(resolver);
  return http::Filter(std::make_shared<Gate>(*policy, std::make_shared<MemoryStore>()), options);
}

}  // namespace

Channels::Channels(std::string_view cost, std::string_view channels,
                   std::shared_ptr<const CrsResolver> resolver)
    : filter_(filter_for(cost, channels, std::move(resolver))) {}

http::Quote Channels::quote(std::string_view target, std::string_view body,
                            std::string_view method) const {
  if (method.empty()) method = body.empty() ? "GET" : "POST";
  const bool is_xml = body.substr(0, 4).find('<') != body.npos;
  const std::array<http::Field, 1> headers = {
      {{"Content-Type", is_xml ? "text/xml" : "application/x-www-form-urlencoded"}}};
  return filter_.quote({method, target, {headers.data(), body.empty() ? 0U : 1U}, body});
}

Units Channels::cost(std::string_view target, std::string_view body) const {
  const http::Quote found = quote(target, body);
  EXPECT_EQ(found.outcome, Outcome::allowed) << target << ' ' << body << ": " << found.detail;
  return found.price ? found.price->quota : -1;
}

std::string Channels::flaw(std::string_view target, std::string_view body) const {
  const http::Quote found = quote(target, body);
  EXPECT_EQ(found.outcome, Outcome::bad_request) << target << ' ' << body.substr(0, 500);
  return found.detail;
}

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += absl::ascii_isalnum(byte) ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return out;
}

std::string bounds_of(const http::Quote& quote) {
  const std::optional<GeoBox>& box = quote.request.region.bounds;
  return box ? fmt::format("{:g} {:g} {:g} {:g}", box->west, box->south, box->east, box->north)
             : "none";
}

std::string tile_box(int z, std::int64_t x, std::int64_t y) {
  constexpr double kEdge = 20037508.342789244;
  const double side = std::ldexp(2 * kEdge, -z);
  const double west = static_cast<double>(x) * side - kEdge;
  const double north = kEdge - static_cast<double>(y) * side;
  return fmt::format("{:.6f},{:.6f},{:.6f},{:.6f}", west, north - side, west + side, north);
}

}  // namespace tilegate::test
