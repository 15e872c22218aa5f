#pragma once

// Pricing with GDAL 3.4 or later. Needs `tilegate::gdal`.

#include <gdal.h>
#include <ogr_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "tilegate/cost/crs.hpp"
#include "tilegate/cost/map_request.hpp"

namespace tilegate::gdal {

/// Members may be added at the end.
struct CrsResolverOptions {
  std::size_t max_cached = 64;  ///< CRSs that are kept ready. The least recently used goes first.
};

/// A resolver for every geographic and projected CRS of EPSG, ESRI, IGNF and OGC in PROJ's
/// database. Thread-safe. A CRS that is not cached blocks for milliseconds on that database. It
/// opens nothing that a request names, and never the network: while PROJ's network is on it leaves
/// out datum shifts, whose grids PROJ would download.
std::shared_ptr<const CrsResolver> make_crs_resolver(CrsResolverOptions options = {});

/// A read as `GDALRasterIO` takes it, in pixels.
struct RasterWindow {
  double x_offset = 0;
  double y_offset = 0;
  double x_size = 0;
  double y_size = 0;
  std::int64_t buffer_width = 0;   ///< 0 for `x_size`.
  std::int64_t buffer_height = 0;  ///< 0 for `y_size`.
};

/// The `coverage` request for reading `window` of `dataset`, to pass to a gate. It reads no pixels
/// and names no layer. Use `dataset` from one thread at a time, as GDAL demands.
MapRequest raster_request(GDALDatasetH dataset, const RasterWindow& window,
                          const CrsResolver& resolver);

/// The `features` request for reading up to `limit` features of `layer` through its present spatial
/// filter. It reads no features, and holds a view of the layer's name. Use `layer` from one thread
/// at a time.
MapRequest vector_request(OGRLayerH layer, std::optional<std::int64_t> limit,
                          const CrsResolver& resolver);

}  // namespace tilegate::gdal
