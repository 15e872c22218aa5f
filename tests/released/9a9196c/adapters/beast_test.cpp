// tilegate/beast.hpp.

#include "tilegate/beast.hpp"

#include <boost/asio/io_context.hpp>

#include "site.hpp"

namespace released {

TEST(Beast, AdmitsAndThenRefuses) {
  namespace web = boost::beast::http;
  const Site site;
  const auto filter = tilegate::http::Filter::open(site.policy()).value();
  web::request<web::string_body> message(web::verb::get, "/tiles/3/1/2.png", 11, "text");
  message.set("X-Api-Key", "test");
  const tilegate::beast::Request local(message);
  EXPECT_EACH(
      (local.method, local.target, local.headers.size(), local.body, local.peer.has_value()), "GET",
      "/tiles/3/1/2.png", 1, "text", false);
  const tilegate::beast::Request request(message, boost::asio::ip::make_address("192.0.2.1"));
  EXPECT_EQ(request.peer->to_string(), "192.0.2.1");

  boost::asio::io_context loop;
  std::vector<web::response<web::string_body>> sent;
  const auto respond = [&](tilegate::http::Admission admission) {
    if (admission.answered())
      return sent.push_back(tilegate::beast::make_answer(admission, message));
    tilegate::beast::add_headers(admission, sent.emplace_back());
  };
  for (int i = 0; i < 2; ++i)
    tilegate::beast::async_admit(filter, request, loop.get_executor(), respond);
  EXPECT_TRUE(sent.empty());
  loop.run();
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_EACH((std::string(sent[0]["X-Quota-Used"]), sent[1].result_int(), sent[1].body().empty()),
              "64", 429, false);
}

}  // namespace released
