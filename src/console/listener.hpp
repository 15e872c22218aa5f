#pragma once

#include <memory>

#include "console/router.hpp"
#include "host/endpoint.hpp"

namespace tilegate::console {

/// Serves HTTP on one address. The router must outlive the result. Throws `admin::Error` if it
/// cannot listen.
std::unique_ptr<host::Listener> listen_on(const host::Endpoint& endpoint, const Router& router);

}  // namespace tilegate::console
