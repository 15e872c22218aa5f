#pragma once

// All of `tilegate::core`: a policy built in code, the gate, the memory store and the headers.

#include "tilegate/gate.hpp"
#include "tilegate/http/headers.hpp"
#include "tilegate/policy/policy.hpp"
#include "tilegate/store/memory_store.hpp"
