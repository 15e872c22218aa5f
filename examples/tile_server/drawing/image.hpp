#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tile_server {

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  std::uint8_t alpha = 0;

  /// From `0xRRGGBB`.
  static constexpr Colour opaque(std::uint32_t rgb) {
    return {static_cast<std::uint8_t>(rgb >> 16), static_cast<std::uint8_t>(rgb >> 8),
            static_cast<std::uint8_t>(rgb), 255};
  }
};

enum class Format { png, jpeg };

/// Starts transparent.
class Image {
 public:
  Image(int width, int height)
      : width_(width),
        height_(height),
        pixels_(static_cast<std::size_t>(width) * static_cast<std::size_t>(height)) {}

  Colour* row(int y) { return pixels_.data() + static_cast<std::ptrdiff_t>(y) * width_; }

  /// Makes the image opaque, as if it lay on paper of this colour.
  void lay_on(Colour paper);

  /// The bytes of a file. Throws `std::runtime_error` if GDAL fails.
  std::string encode(Format format);

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace tile_server
