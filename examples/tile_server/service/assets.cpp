#include "service/assets.hpp"

#include <map>
#include <string>

#include "embedded_files.hpp"

namespace tile_server {

std::optional<Reply> find_page_file(std::string_view path) {
  static const std::map<std::string_view, std::string_view> types = {
      {".html", "text/html; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".svg", "image/svg+xml"}};
  if (path == "/") path = "/page/index.html";
  for (const auto& [name, content] : embedded::kPage) {
    if (name != path) continue;
    return Reply{200, types.at(name.substr(name.rfind('.'))), std::string(content)};
  }
  return std::nullopt;
}

std::string_view sample_atlas() { return embedded::kSample[0].content; }

}  // namespace tile_server
