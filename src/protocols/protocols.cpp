#include "protocols/protocols.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "protocols/crs_cache.hpp"
#include "protocols/readers.hpp"
#include "tilegate/detail/url_template.hpp"

namespace tilegate::protocols {

namespace {

bool is_api_by_host(const ReaderInput& input) { return input.api_path && !input.api_path->empty(); }

/// A channel that names none is taken as GeoServer's if its own template says so.
ServerSoftware server_of(const ReaderInput& input) {
  if (input.channel.server != ServerSoftware::any) return input.channel.server;
  if (input.api_path) return ServerSoftware::any;  // The host is no GeoServer, whatever the path.
  const std::string& path = input.channel.url_path;
  return detail::starts_with(path, "/geoserver/") ? ServerSoftware::geoserver : ServerSoftware::any;
}

}  // namespace

void read_service(const ReaderInput& input, Reading& reading) {
  if (is_api_by_host(input)) return;
  const Surroundings none;
  Source source(input.parameters, reading, none);
  read_ows_service(source, input.xml);
}

void read_protocol(const ReaderInput& input, Reading& reading) {
  Surroundings surroundings{nullptr, input.grids, input.channel.grid, server_of(input)};
  std::optional<CrsCache> crs_cache;
  if (input.crs_resolver != nullptr) {
    surroundings.crs_resolver = &crs_cache.emplace(*input.crs_resolver);
  }
  Source source(input.parameters, reading, surroundings);

  if (is_api_by_host(input)) {
    detail::Segments path;
    detail::split_path(*input.api_path, path);
    reading.request = read_ogcapi(source, input.method, path, "/", input.body);
    return;
  }
  // On every channel: MapServer obeys OWS parameters at any path, and ArcGIS has WMS below its own.
  std::vector<MapRequest> operations = read_ows(source, input.xml, input.path);
  if (!input.api_path && input.channel.protocol != Protocol::ows) {
    const auto is_unknown = [](const MapRequest& operation) { return operation.unknown; };
    operations.erase(std::remove_if(operations.begin(), operations.end(), is_unknown),
                     operations.end());
    MapRequest by_path =
        input.channel.protocol == Protocol::ogcapi
            ? read_ogcapi(source, input.method, input.path, input.channel.url_path, input.body)
            : read_arcgis(source, input.path);
    if (operations.empty() || !by_path.unknown) {
      operations.insert(operations.begin(), std::move(by_path));
    }
  }
  reading.request = operations.empty()
                        ? read_tile_path(source, input.path).value_or(unknown_operation())
                        : combine(std::move(operations));
}

}  // namespace tilegate::protocols
