#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "store/file/file_store.hpp"

namespace tilegate::remote {

/// `file` behind `FailModes`, which a charge meets only if it fails. The journal is the file
/// `PATH.pending` or, where that cannot be had, in each process's memory. Blocks on the disk.
std::shared_ptr<CounterStore> with_journal(std::shared_ptr<detail::FileStore> file,
                                           std::optional<std::uint64_t> journal_capacity);

}  // namespace tilegate::remote
