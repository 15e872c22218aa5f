#include "drawing/image.hpp"

#include <cpl_vsi.h>
#include <fmt/format.h>

#include <memory>

#include "drawing/gdal_support.hpp"

namespace tile_server {

void Image::lay_on(Colour paper) {
  for (Colour& pixel : pixels_) {
    if (pixel.alpha == 255) continue;
    const auto blend = [alpha = pixel.alpha](int top, int bottom) {
      return static_cast<std::uint8_t>((top * alpha + bottom * (255 - alpha) + 127) / 255);
    };
    pixel = {blend(pixel.red, paper.red), blend(pixel.green, paper.green),
             blend(pixel.blue, paper.blue), 255};
  }
}

std::string Image::encode(Format format) {
  const bool png = format == Format::png;
  const int bands = png ? 4 : 3;
  constexpr GSpacing kPixelSize = sizeof(Colour);
  const GDALDatasetUniquePtr source = create_in_memory(width_, height_, bands, GDT_Byte);
  if (!source ||
      source->RasterIO(GF_Write, 0, 0, width_, height_, pixels_.data(), width_, height_, GDT_Byte,
                       bands, nullptr, kPixelSize, kPixelSize * width_, 1, nullptr) != CE_None) {
    throw gdal_failure("copy the image");
  }

  const std::string name = fmt::format("/vsimem/image-{}", fmt::ptr(this));
  CPLStringList options;
  options.AddString(png ? "ZLEVEL=3" : "QUALITY=90");
  GDALDriver* driver = GetGDALDriverManager()->GetDriverByName(png ? "PNG" : "JPEG");
  GDALDatasetUniquePtr file(
      driver->CreateCopy(name.c_str(), source.get(), FALSE, options.List(), nullptr, nullptr));
  const bool written = file != nullptr;
  file.reset();

  vsi_l_offset size = 0;
  const std::unique_ptr<GByte, decltype(&VSIFree)> bytes(
      VSIGetMemFileBuffer(name.c_str(), &size, /*bUnlinkAndSeize=*/TRUE), VSIFree);
  if (!written) throw gdal_failure("encode the image");
  return std::string(reinterpret_cast<const char*>(bytes.get()), size);
}

}  // namespace tile_server
