#pragma once

#include <absl/status/statusor.h>
#include <sys/stat.h>

#include <memory>
#include <string>

#include "store/history/history_store.hpp"

namespace tilegate::detail {

/// Opens or creates the history of a file store in the folder at this absolute path. A new folder
/// is open to those who may write to `store_file`. Blocks on the disk.
absl::StatusOr<std::shared_ptr<HistoryStore>> open_file_history(const std::string& folder,
                                                                const struct stat& store_file);

}  // namespace tilegate::detail
