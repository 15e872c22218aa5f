#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tilegate/http/filter.hpp"

namespace tilegate::test {

/// A filter with a channel of each protocol: `/ows`, `/api/**` and `/arcgis/**`, and the tiles of
/// `/xyz/{layers}/{z}/{x}/{y}`. It knows the grid `swiss`, of three levels.
class Channels {
 public:
  /// `cost` is the domain's, in YAML, and `channels` are further ones, each followed by a comma.
  explicit Channels(std::string_view cost = "{}", std::string_view channels = "",
                    std::shared_ptr<const CrsResolver> resolver = {});

  /// A POST if it has a body and no method.
  http::Quote quote(std::string_view target, std::string_view body = {},
                    std::string_view method = {}) const;

  /// Fails the test unless it has a price.
  Units cost(std::string_view target, std::string_view body = {}) const;

  /// Why it is a `bad_request`; fails the test unless it is one.
  std::string flaw(std::string_view target, std::string_view body = {}) const;

  const http::Filter& filter() const { return filter_; }

 private:
  http::Filter filter_;
};

/// With all but letters and digits escaped.
std::string escaped(std::string_view text);

/// `west south east north` to six digits, or `none`.
std::string bounds_of(const http::Quote& quote);

/// `BBOX`'s numbers for a Web Mercator tile.
std::string tile_box(int z, std::int64_t x, std::int64_t y);

}  // namespace tilegate::test
