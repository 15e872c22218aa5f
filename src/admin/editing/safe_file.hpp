#pragma once

// Files that are whole or absent, whenever the process or the machine stops. Every call blocks on
// the disk, and throws `Error` if it fails.

#include <filesystem>
#include <string>
#include <string_view>

namespace tilegate::admin {

/// Reads a file that may be as large as a policy.
std::string read_whole_file(const std::filesystem::path& path);

/// Writes a file that only its owner may read.
void write_private_file(const std::filesystem::path& path, std::string_view text);

/// Replaces a file, and keeps its permissions and owner. Returns false, and leaves the file as it
/// is, if its content is not `expected`. `path` must not be a link.
bool replace_if_unchanged(const std::filesystem::path& path, std::string_view expected,
                          std::string_view text);

}  // namespace tilegate::admin
