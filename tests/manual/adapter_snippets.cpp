#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <memory>

#include "tilegate/beast.hpp"
#include "tilegate/httplib.hpp"

namespace manual {

void draw_map(const httplib::Request& request, httplib::Response& response);
void draw_tile(const httplib::Request& request, httplib::Response& response);
bool send_from_cache(const httplib::Request& request, httplib::Response& response);
std::string_view user_of(const httplib::Request& request);

void with_httplib(httplib::Server& server, const tilegate::http::Filter& filter) {
#include "snippets/httplib_1.inc"
#include "snippets/httplib_2.inc"
}

struct Session : std::enable_shared_from_this<Session> {
  using Response = boost::beast::http::response<boost::beast::http::string_body>;

  static Response render();
  static void send(Response response);
  void admit(const tilegate::http::Filter& filter, const boost::asio::ip::address& peer_address);

  boost::beast::tcp_stream stream;
  boost::beast::http::request<boost::beast::http::string_body> request;
};

void Session::admit(const tilegate::http::Filter& filter,
                    const boost::asio::ip::address& peer_address) {
#include "snippets/beast_1.inc"
}

}  // namespace manual
