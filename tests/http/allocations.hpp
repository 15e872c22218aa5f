#pragma once

// This program's `operator new` and pugixml's allocator count what each thread asks for.

#include <cstddef>

namespace tilegate::http {

std::size_t allocation_count();

/// In all, whether or not it has been freed since.
std::size_t allocated_bytes();

/// Makes allocations fail, or succeed again.
void set_out_of_memory(bool out);

}  // namespace tilegate::http
