#include <string_view>

#include "tilegate/gdal.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/mapserver.hpp"
#include "tilegate/store/open_store.hpp"

namespace manual {

struct Exchange {
  std::string_view method, target, body, peer_address;
  absl::Span<const tilegate::http::Field> headers;
  std::optional<tilegate::Address> peer;

  static void fail(const absl::Status& status);
  static void add_header(std::string_view name, std::string_view value);
  static void reply(int status, std::string_view text);
  static std::string_view read_body();
  static int render();

  void readme() const;
  void filter() const;
};

void Exchange::readme() const {
#include "snippets/README_1.inc"
}

void Exchange::filter() const {
#include "snippets/embedding_1.inc"
}

void mapserver(configObj* config, mapservObj* mapserv, const tilegate::http::Request& request) {
#include "snippets/mapserver_1.inc"
}

struct Loop {
  static void post(std::function<void()> task);
};
struct Connection {
  static void go_on(tilegate::http::Admission& admission);
  tilegate::WaitHandle wait;
};

void event_loop(const tilegate::http::Filter* filter, const tilegate::http::Request& request,
                Loop& loop, Connection* connection) {
#include "snippets/embedding_2.inc"
}

void operations() {
#include "snippets/embedding_3.inc"
}

void pricing(const tilegate::Gate& gate) {
#include "snippets/embedding_4.inc"
}

void pricing_with_gdal(const tilegate::Gate& gate, const tilegate::Caller& caller,
                       GDALDatasetH dataset, OGRLayerH layer) {
#include "snippets/embedding_5.inc"
}

void stores() {
#include "snippets/stores_1.inc"
}

}  // namespace manual
