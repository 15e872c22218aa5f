#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "admin/editing/tree.hpp"

namespace tilegate::admin {

/// The recent versions of an edited file, in a folder. Version N has its text in `N.yaml`, and its
/// record in `N.json`, which is written last.
///
/// Any number of threads may read while one writes. Every call blocks on the disk, and throws
/// `Error` if that fails.
class Versions {
 public:
  static constexpr std::size_t kMostKept = 50;

  explicit Versions(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The newest is first.
  std::vector<std::int64_t> numbers() const;
  /// None if that version is not kept.
  std::optional<Json> record(std::int64_t number) const;
  std::string text(std::int64_t number) const;

  /// Writes the text of the next version, and returns its number. It is listed once it is recorded.
  std::int64_t prepare(std::string_view text) const;
  /// Also removes the oldest versions.
  void add_record(std::int64_t number, const Json& record) const;

 private:
  std::filesystem::path file(std::int64_t number, const char* extension) const;

  std::filesystem::path folder_;
};

}  // namespace tilegate::admin
