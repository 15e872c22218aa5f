#include "drawing/raster_map.hpp"

#include <gdal_alg.h>
#include <gdal_utils.h>

#include <array>
#include <utility>
#include <vector>

#include "drawing/gdal_support.hpp"
#include "store/mutex.hpp"

namespace tile_server {
namespace {

/// How a raster's values become colours.
struct Colouring {
  std::vector<int> bands;  ///< One, or red, green and blue.
  int alpha_band = 0;
  bool bytes = true;
  std::vector<Colour> table;
  double black = 0;
  double white = 255;

  /// `values` holds one for each of `bands`, and then the opacity.
  Colour colour_of(const float* values) const {
    const float alpha = values[bands.size()];
    if (!(alpha > 0) || std::isnan(values[0])) return {};
    if (!table.empty()) {
      const bool listed = values[0] >= 0 && values[0] < static_cast<float>(table.size());
      return listed ? table[static_cast<std::size_t>(values[0])] : Colour{};
    }
    const std::size_t step = bands.size() == 3 ? 1 : 0;
    return {level(values[0]), level(values[step]), level(values[2 * step]),
            static_cast<std::uint8_t>(std::min(alpha, 255.0F))};
  }

  std::uint8_t level(double value) const {
    const double share = (value - black) / (white - black);
    return share > 0 ? static_cast<std::uint8_t>(std::lround(std::min(share, 1.0) * 255)) : 0;
  }
};

int find_band(GDALDataset& dataset, GDALColorInterp meaning) {
  for (GDALRasterBand* band : dataset.GetBands()) {
    if (band->GetColorInterpretation() == meaning) return band->GetBand();
  }
  return 0;
}

Colouring choose_colouring(GDALDataset& dataset) {
  Colouring colouring;
  colouring.alpha_band = find_band(dataset, GCI_AlphaBand);
  colouring.bands = {find_band(dataset, GCI_RedBand), find_band(dataset, GCI_GreenBand),
                     find_band(dataset, GCI_BlueBand)};
  if (std::count(colouring.bands.begin(), colouring.bands.end(), 0) > 0) {
    const int colours = dataset.GetRasterCount() - (colouring.alpha_band > 0 ? 1 : 0);
    colouring.bands = colours >= 3 ? std::vector{1, 2, 3} : std::vector{1};
  }

  GDALRasterBand& first = *dataset.GetRasterBand(colouring.bands.front());
  colouring.bytes = first.GetRasterDataType() == GDT_Byte;
  if (const GDALColorTable* table = first.GetColorTable()) {
    const auto byte = [](short value) { return static_cast<std::uint8_t>(value); };
    for (int i = 0; i < table->GetColorEntryCount(); ++i) {
      const GDALColorEntry& entry = *table->GetColorEntry(i);
      colouring.table.push_back({byte(entry.c1), byte(entry.c2), byte(entry.c3), byte(entry.c4)});
    }
  } else if (!colouring.bytes) {
    // One range for all bands keeps their balance.
    colouring.black = HUGE_VAL;
    colouring.white = -HUGE_VAL;
    for (const int band : colouring.bands) {
      std::array<double, 2> range = {};
      dataset.GetRasterBand(band)->ComputeRasterMinMax(/*bApproxOK=*/TRUE, range.data());
      colouring.black = std::min(colouring.black, range[0]);
      colouring.white = std::max(colouring.white, range[1]);
    }
  }
  return colouring;
}

Box find_extent(GDALDataset& dataset) {
  if (dataset.GetSpatialRef() == nullptr && dataset.GetGCPSpatialRef() == nullptr &&
      dataset.GetMetadata("RPC") == nullptr && dataset.GetMetadata("GEOLOCATION") == nullptr) {
    throw std::runtime_error("the raster has no CRS; give it one with gdal_translate -a_srs");
  }
  CPLStringList options;
  options.AddString("DST_SRS=EPSG:4326");
  const std::unique_ptr<void, decltype(&GDALDestroyGenImgProjTransformer)> to_degrees(
      GDALCreateGenImgProjTransformer2(&dataset, nullptr, options.List()),
      GDALDestroyGenImgProjTransformer);
  std::array<double, 6> grid = {};
  std::array<double, 4> corners = {};
  int width = 0;
  int height = 0;
  if (!to_degrees ||
      GDALSuggestedWarpOutput2(&dataset, GDALGenImgProjTransform, to_degrees.get(), grid.data(),
                               &width, &height, corners.data(), 0) != CE_None) {
    throw gdal_failure("place the raster");
  }
  return Box{corners[0], corners[1], corners[2], corners[3]};
}

/// The bands that are drawn, for one thread at a time.
struct Reader {
  GDALDatasetUniquePtr whole;
  GDALDatasetUniquePtr bands;
};

class RasterMap final : public Map {
 public:
  RasterMap(std::string name, Colouring colouring, const Box& extent)
      : name_(std::move(name)), colouring_(std::move(colouring)), extent_(within_world(extent)) {
    // The extent comes from samples along the edges, which bulge between them.
    const double slack = std::max(extent.width(), extent.height()) / 50;
    reach_ = within_world(
        {extent.min_x - slack, extent.min_y - slack, extent.max_x + slack, extent.max_y + slack});
  }

  Box extent() const override { return extent_; }

  Image draw(const View& view) const override {
    // Only the pixels near the data are warped: a local projection means nothing far from home.
    const Point top_left = view.to_pixel({reach_.min_x, reach_.max_y});
    const Point bottom_right = view.to_pixel({reach_.max_x, reach_.min_y});
    const auto within = [](double pixel, int size) {
      return static_cast<int>(std::clamp<double>(pixel, 0, size));
    };
    const int left = within(std::floor(top_left.x), view.width);
    const int top = within(std::floor(top_left.y), view.height);
    const int width = within(std::ceil(bottom_right.x), view.width) - left;
    const int height = within(std::ceil(bottom_right.y), view.height) - top;
    Image image(view.width, view.height);
    if (width <= 0 || height <= 0) return image;

    const GDALDatasetUniquePtr warped = warp(view, left, top, width, height);
    const int bands = warped->GetRasterCount();
    std::vector<float> values(static_cast<std::size_t>(width) * static_cast<std::size_t>(bands));
    constexpr GSpacing kValueSize = sizeof(float);
    for (int y = 0; y < height; ++y) {
      if (warped->RasterIO(GF_Read, 0, y, width, 1, values.data(), width, 1, GDT_Float32, bands,
                           nullptr, kValueSize * bands, 0, kValueSize, nullptr) != CE_None) {
        throw gdal_failure("read the warped raster");
      }
      Colour* row = image.row(top + y) + left;
      const float* pixel = values.data();
      for (int x = 0; x < width; ++x, pixel += bands) row[x] = colouring_.colour_of(pixel);
    }
    return image;
  }

 private:
  /// A window of the view, with an alpha band last.
  GDALDatasetUniquePtr warp(const View& view, int left, int top, int width, int height) const {
    const int bands = static_cast<int>(colouring_.bands.size()) + 1;
    GDALDatasetUniquePtr window =
        create_in_memory(width, height, bands, colouring_.bytes ? GDT_Byte : GDT_Float32);
    if (!window) throw gdal_failure("make room for the raster");
    const double east = view.box.width() / view.width;
    const double south = -view.box.height() / view.height;
    std::array<double, 6> grid = {view.box.min_x + left * east, east, 0,
                                  view.box.max_y + top * south, 0,    south};
    const OGRSpatialReference crs = epsg(view.projection == Projection::web_mercator ? 3857 : 4326);
    window->SetGeoTransform(grid.data());
    window->SetSpatialRef(&crs);
    window->GetRasterBand(bands)->SetColorInterpretation(GCI_AlphaBand);

    Reader reader = borrow_reader();
    CPLStringList arguments;
    arguments.AddString("-r").AddString(colouring_.table.empty() ? "bilinear" : "near");
    const std::unique_ptr<GDALWarpAppOptions, decltype(&GDALWarpAppOptionsFree)> options(
        GDALWarpAppOptionsNew(arguments.List(), nullptr), GDALWarpAppOptionsFree);
    GDALDatasetH source = reader.bands.get();
    if (GDALWarp(nullptr, window.get(), 1, &source, options.get(), nullptr) == nullptr) {
      throw gdal_failure("warp the raster");
    }
    const tilegate::detail::MutexLock lock(mutex_);
    idle_readers_.push_back(std::move(reader));
    return window;
  }

  Reader borrow_reader() const {
    Reader reader;
    if (const tilegate::detail::MutexLock lock(mutex_); !idle_readers_.empty()) {
      reader = std::move(idle_readers_.back());
      idle_readers_.pop_back();
      return reader;
    }
    reader.whole = open_dataset(name_, GDAL_OF_RASTER);
    CPLStringList arguments;
    arguments.AddString("-of").AddString("VRT");
    std::vector<int> wanted = colouring_.bands;
    if (colouring_.alpha_band > 0) wanted.push_back(colouring_.alpha_band);
    for (const int band : wanted) arguments.AddString("-b").AddString(std::to_string(band).c_str());
    const std::unique_ptr<GDALTranslateOptions, decltype(&GDALTranslateOptionsFree)> options(
        GDALTranslateOptionsNew(arguments.List(), nullptr), GDALTranslateOptionsFree);
    reader.bands.reset(
        GDALDataset::FromHandle(GDALTranslate("", reader.whole.get(), options.get(), nullptr)));
    if (!reader.bands) throw gdal_failure("select the raster's bands");
    return reader;
  }

  std::string name_;
  Colouring colouring_;
  Box extent_;
  Box reach_;
  mutable tilegate::detail::Mutex mutex_;
  mutable std::vector<Reader> idle_readers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<Map> open_raster_map(const std::string& dataset) {
  const GDALDatasetUniquePtr raster = open_dataset(dataset, GDAL_OF_RASTER);
  const Box extent = find_extent(*raster);
  return std::make_unique<RasterMap>(dataset, choose_colouring(*raster), extent);
}

}  // namespace tile_server
