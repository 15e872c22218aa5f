// tilegate/mapserver.hpp.

#include "tilegate/mapserver.hpp"

#include <cstdlib>

#include "site.hpp"

namespace released {

class MapServer : public testing::Test {
 protected:
  MapServer() {
    const std::string map = site.write("atlas.map", R"(
      MAP NAME "atlas" EXTENT -180 -90 180 90 PROJECTION "init=epsg:4326" END
        WEB METADATA "ows_enable_request" "*" "ows_onlineresource" "http://maps.example/ows" END END
        LAYER NAME "places" TYPE POINT FEATURE POINTS 1 2 END END END
      END)");
    static const int set_up = msSetup();  // GDAL cannot start again after `msCleanup`.
    EXPECT_EQ(set_up, MS_SUCCESS);
    const std::string text = "CONFIG ENV MS_MAPFILE \"" + map + "\" END END";
    config = msLoadConfig(site.write("mapserver.conf", text).c_str());
    msIO_installStdoutToBuffer();
    setenv("REQUEST_METHOD", "GET", 1);
    setenv("REQUEST_URI", "/ows?SERVICE=WMS&VERSION=1.3.0&REQUEST=GetCapabilities&key=test", 1);
    setenv("QUERY_STRING", "SERVICE=WMS&VERSION=1.3.0&REQUEST=GetCapabilities&key=test", 1);
  }
  ~MapServer() override {
    msIO_resetHandlers();
    msFreeConfig(config);
  }

  static bool wrote(std::string_view part) {
    const auto* buffer = static_cast<const msIOBuffer*>(msIO_getHandler(stdout)->cbData);
    const std::string_view all(reinterpret_cast<const char*>(buffer->data), buffer->data_offset);
    return all.find(part) != all.npos;
  }

  Site site;
  configObj* config;
};

TEST_F(MapServer, ServesAWholeRequest) {
  using tilegate::mapserver::Gatekeeper;
  Gatekeeper opened = Gatekeeper::open(site.policy(), "memory:", *config).value();
  Gatekeeper moved = std::move(opened);
  opened = std::move(moved);
  opened.serve(environ);
  EXPECT_TRUE(wrote("X-Quota-Used: 1\r\n"));
  EXPECT_TRUE(wrote("<WMS_Capabilities"));
  EXPECT_TRUE(opened.filter().reload().ok());
}

TEST_F(MapServer, LetsTheHostTakeEachStep) {
  using namespace tilegate::mapserver;
  const Options options{tilegate::http::FilterOptions{}, site.path("cache"),
                        [](std::string_view) {}};
  EXPECT_TRUE(options.filter.start_threads && options.on_warning);
  EXPECT_EQ(options.cache_folder, site.path("cache"));
  Gatekeeper gatekeeper = Gatekeeper::open(site.policy(), "memory:", *config, options).value();

  mapservObj* mapserv = msAllocMapServObj();
  mapserv->request->NumParams = loadParams(mapserv->request, nullptr, nullptr, 0, nullptr);
  tilegate::http::Admission admission = gatekeeper.admit(*mapserv->request, {"GET", "/ows"});
  Served served = Served::error;
  respond(admission, [&] { return served = gatekeeper.dispatch(*mapserv); });
  EXPECT_EACH((served, admission.decision().consumer(), admission.decision().price().quota),
              Served::ok, "acme", 1);
  EXPECT_TRUE(wrote("<WMS_Capabilities"));

  admission = gatekeeper.admit(*mapserv->request, {"GET", "/ows"});
  respond(admission, [] { return Served::no_map; });
  EXPECT_EQ(admission.decision().price().quota, 0);
  msFreeMapServObj(mapserv);
}

}  // namespace released
