#include "mapfile_cache.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <system_error>

#include "store/descriptor.hpp"

namespace tilegate::mapserver {
namespace {

// Entries are CBOR, whose text need not be UTF-8, as a mapfile's need not.
using Entry = nlohmann::json;

Entry to_entry(const MapChoice& choice, const Mapfile& mapfile) {
  Entry entry = {{"path", choice.path},
                 {"read_at", mapfile.read_at},
                 {"wfs_cap", mapfile.facts.wfs_cap},
                 {"api_cap", mapfile.facts.api_cap},
                 {"layers", Entry::array()}};
  for (const auto& [path, stamp] : mapfile.stamps) entry["stamps"][path.native()] = stamp;
  for (const LayerFacts& layer : mapfile.facts.layers) {
    Entry& each = entry["layers"].emplace_back(
        Entry{{"name", layer.name}, {"groups", layer.groups}, {"resolution", layer.resolution}});
    if (const auto& box = layer.extent) {
      each["extent"] = {box->west, box->south, box->east, box->north};
    }
  }
  return entry;
}

Mapfile from_entry(const Entry& entry) {
  Mapfile mapfile = {{{}, entry.at("wfs_cap"), entry.at("api_cap")}, {}, entry.at("read_at")};
  for (const auto& stamp : entry.at("stamps").items()) {
    stamp.value().get_to(mapfile.stamps[stamp.key()]);
  }
  for (const Entry& each : entry.at("layers")) {
    LayerFacts& layer = mapfile.facts.layers.emplace_back();
    each.at("name").get_to(layer.name);
    each.at("groups").get_to(layer.groups);
    each.at("resolution").get_to(layer.resolution);
    if (const auto box = each.find("extent"); box != each.end()) {
      layer.extent = GeoBox{box->at(0), box->at(1), box->at(2), box->at(3)};
    }
  }
  return mapfile;
}

}  // namespace

absl::StatusOr<MapfileCache> MapfileCache::open(const std::filesystem::path& folder,
                                                std::string owner) {
  struct stat status = {};
  if ((mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) ||
      lstat(folder.c_str(), &status) != 0) {
    return detail::file_failure("make", folder.native());
  }
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 022) != 0) {
    return absl::PermissionDeniedError(
        fmt::format("{} is not a folder that this user alone can write to", folder.native()));
  }
  return MapfileCache(folder, std::move(owner));
}

std::filesystem::path MapfileCache::file_of(const MapChoice& choice) const {
  // One entry for all spellings of a path, or clients could fill the disk.
  std::error_code ignored;
  const std::string identity =
      fmt::format("{}\n{}\n{}", owner_, choice.configured,
                  std::filesystem::canonical(choice.path, ignored).native());
  return folder_ / fmt::format("{:016x}.cbor", std::hash<std::string>()(identity));
}

std::optional<Mapfile> MapfileCache::find(const MapChoice& choice) const try {
  const Entry entry = Entry::from_cbor(std::ifstream(file_of(choice), std::ios::binary));
  if (entry.at("path") != choice.path) return std::nullopt;
  return from_entry(entry);
} catch (const Entry::exception&) {
  return std::nullopt;
}

absl::Status MapfileCache::keep(const MapChoice& choice, const Mapfile& mapfile) const {
  const std::filesystem::path file = file_of(choice);
  const std::string draft = fmt::format("{}.{}", file.native(), getpid());
  std::ofstream stream(draft, std::ios::binary);
  Entry::to_cbor(to_entry(choice, mapfile), stream);
  stream.close();
  if (stream && std::rename(draft.c_str(), file.c_str()) == 0) return absl::OkStatus();
  absl::Status failure = detail::file_failure("write", file.native());
  unlink(draft.c_str());
  return failure;
}

}  // namespace tilegate::mapserver
