#pragma once

// MapServer's headers compile as C++ in this order only. Version 8.0 names a member `requires`,
// which is a keyword of C++20, so the standard headers that it includes come before the renaming.

#pragma GCC system_header

// clang-format off
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include <proj.h>

#define requires requires_
#include <mapserver.h>
#undef requires

extern "C" {
#include <mapserv.h>
}
// clang-format on
