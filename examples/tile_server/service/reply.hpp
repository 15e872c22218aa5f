#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace tile_server {

/// A response, apart from any HTTP library.
struct Reply {
  int status = 200;
  std::string_view content_type;  ///< A literal.
  std::string body;

  static Reply text(int status, std::string sentence) {
    return {status, "text/plain; charset=utf-8", std::move(sentence) + '\n'};
  }
};

}  // namespace tile_server
