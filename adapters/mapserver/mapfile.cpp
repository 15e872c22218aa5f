#include "mapfile.hpp"

#include <cpl_conv.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "cgi_request.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::mapserver {
namespace {

namespace fs = std::filesystem;

/// A mapfile is read again at this age, since its data may change while it stays the same.
constexpr Micros kMaxAge = 60 * kSecond;
constexpr int kMaxIncludeDepth = 5;  // MapServer's own.

/// Every `INCLUDE` is relative to the folder of the main file.
void stamp_includes(const fs::path& file, const fs::path& folder, int depth,
                    host::FileStamps& stamps) {
  std::error_code is_absent;
  if (depth == kMaxIncludeDepth || !fs::is_regular_file(file, is_absent)) return;
  std::string text;
  std::getline(std::ifstream(file), text, '\0');
  for (const std::string& name : names_after_include(text)) {
    const fs::path included = folder / name;
    const bool is_new = stamps.emplace(included, host::stamp_of(included)).second;
    if (is_new) stamp_includes(included, folder, depth + 1, stamps);
  }
}

/// With none of the client's parameters but the map's name, which MapServer checks.
OwnedMapserv load_bare_map(const MapChoice& choice, configObj& config) {
  OwnedMapserv bare = make_mapserv();
  if (choice.asked) {
    bare->request->ParamNames[0] = msStrdup("map");
    bare->request->ParamValues[0] = msStrdup(choice.asked->c_str());
    bare->request->NumParams = 1;
  }
  bare->map = msCGILoadMap(bare.get(), &config);
  return bare;
}

}  // namespace

std::vector<std::string> names_after_include(const std::string& text) {
  constexpr std::string_view kKeyword = "include";
  const std::string lower = absl::AsciiStrToLower(text);
  std::vector<std::string> names;
  for (auto at = lower.find(kKeyword); at != lower.npos; at = lower.find(kKeyword, at + 1)) {
    const std::size_t quote = text.find_first_not_of(" \t\r\n", at + kKeyword.size());
    if (quote == text.npos || (text[quote] != '"' && text[quote] != '\'')) continue;
    std::string_view rest = std::string_view(text).substr(quote + 1);
    names.emplace_back(detail::take_until(rest, text[quote]));
  }
  return names;
}

MapChoice choose_map(const cgiRequestObj& request, const configObj& config) {
  const char* asked = request.api_path != nullptr ? request.api_path[0] : parameter(request, "map");
  if (asked == nullptr) return {std::nullopt, CPLGetConfigOption("MS_MAPFILE", ""), true};
#if MS_VERSION_NUM >= 80600
  std::array<char, MS_MAXPATHLEN> resolved{};  // For a path that is relative to the config file.
  const char* listed = msConfigGetMap(&config, asked, resolved.data());
#else
  const char* listed = msConfigGetMap(&config, asked);
#endif
  if (listed == nullptr) return {asked, asked, false};
  return {absl::AsciiStrToLower(asked), listed, true};
}

bool Mapfile::is_current(Micros now) const {
  return read_at <= now && now < read_at + kMaxAge && host::refresh_stamps(stamps) == stamps;
}

std::optional<Mapfile> read_mapfile(const MapChoice& choice, configObj& config, Micros now) {
  const fs::path path = choice.path;
  std::error_code is_absent;
  if (!fs::is_regular_file(path, is_absent)) return std::nullopt;
  std::optional<Mapfile> mapfile = Mapfile{{}, {{path, host::stamp_of(path)}}, now};

  msResetErrorList();
  const OwnedMapserv bare = load_bare_map(choice, config);
  if (bare->map == nullptr && !choice.configured && msGetErrorObj()->code == MS_WEBERR) {
    mapfile.reset();
  } else {
    // Only after MapServer has accepted the path, so that a client cannot have any file read.
    stamp_includes(path, path.parent_path(), 0, mapfile->stamps);
    if (bare->map != nullptr) mapfile->facts = read_facts(*bare->map);
  }
  msResetErrorList();
  return mapfile;
}

}  // namespace tilegate::mapserver
