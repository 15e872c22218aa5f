#pragma once

#include <map>
#include <set>
#include <string>

namespace tilegate::cli {

/// The layers that capabilities documents of WMS, WMTS, WFS and WCS name. As in a policy, the case
/// of ASCII letters does not tell names apart; they are kept in lower case.
struct Catalogue {
  std::set<std::string> layers;
  /// Each group's layers, with those of the groups within it.
  std::map<std::string, std::set<std::string>> groups;

  /// Adds a file, or standard input for `-`. Throws if it is no such document, or names no layer.
  void read(const std::string& path);
};

}  // namespace tilegate::cli
