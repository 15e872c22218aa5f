#pragma once

#include <shared_mutex>

namespace tilegate::redis {

/// In this program each name that ends in `.test` is 127.0.0.1, and no other exists. Look-ups hang
/// while this is locked.
std::shared_mutex& name_server();

}  // namespace tilegate::redis
