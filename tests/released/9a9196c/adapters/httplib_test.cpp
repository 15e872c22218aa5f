// tilegate/httplib.hpp.

#include "tilegate/httplib.hpp"

#include "site.hpp"

namespace released {

TEST(Httplib, GuardsAHandler) {
  const Site site;
  const auto filter = tilegate::http::Filter::open(site.policy()).value();
  const auto ask = [](const httplib::Server::Handler& handler) {
    httplib::Request request;
    request.method = "GET";
    request.target = "/tiles/3/1/2.png";
    httplib::Response response;
    handler(request, response);
    return response;
  };
  const auto draw = [](const httplib::Request&, httplib::Response& drawn) { drawn.body = "map"; };
  const auto from_cache = [](const httplib::Request&, httplib::Response&,
                             tilegate::http::Admission& admission) {
    admission.settle({200, false, true, true});
  };
  const tilegate::httplib::Identify as_acme = [](const httplib::Request&,
                                                 tilegate::http::Request& resolved) {
    resolved.consumer = "acme";
  };

  using tilegate::httplib::guard;
  const httplib::Response anonymous = ask(guard(filter, draw));
  EXPECT_EACH((anonymous.body, anonymous.get_header_value("X-Quota-Remaining")), "map", "936");
  EXPECT_EQ(ask(guard(filter, from_cache, as_acme)).get_header_value("X-Quota-Remaining"), "98");
  EXPECT_EQ(ask(guard(filter, draw, as_acme)).body, "map");
  EXPECT_EQ(ask(guard(filter, draw, as_acme)).status, 429);
}

}  // namespace released
