#pragma once

// Which mapfile a request means, and what it said when it was last read.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/policy_file.hpp"
#include "map_facts.hpp"

namespace tilegate::mapserver {

using OwnedMapserv = std::unique_ptr<mapservObj, void (*)(mapservObj*)>;

inline OwnedMapserv make_mapserv() { return {msAllocMapServObj(), msFreeMapServObj}; }

struct MapChoice {
  std::optional<std::string> asked;  ///< What the request calls it; none for `MS_MAPFILE`.
  std::string path;                  ///< Empty if there is none.
  bool configured = false;           ///< The path is the operator's, and not the client's.
};

/// The mapfile that `msCGILoadMap` will choose, without its checks.
MapChoice choose_map(const cgiRequestObj& request, const configObj& config);

/// The quoted text after each `INCLUDE` in a mapfile's text. One in a comment does no harm.
std::vector<std::string> names_after_include(const std::string& text);

struct Mapfile {
  MapFacts facts;           ///< Empty if it is broken.
  host::FileStamps stamps;  ///< Of the mapfile and the files that it includes.
  Micros read_at = 0;       ///< Wall-clock time, which processes share.

  /// Blocks on the disk.
  bool is_current(Micros now) const;
};

/// None if there is no such file, or MapServer does not let requests name it. Blocks on the disk,
/// and clears MapServer's error list.
std::optional<Mapfile> read_mapfile(const MapChoice& choice, configObj& config, Micros now);

}  // namespace tilegate::mapserver
