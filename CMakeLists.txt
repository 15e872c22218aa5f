cmake_minimum_required(VERSION 3.22)
project(tilegate VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Cost-aware rate limits and quotas for map servers")

if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)  # Boost is found by its own package file.
endif()

include(GNUInstallDirs)
include(cmake/parts.cmake)
include(cmake/targets.cmake)
include(cmake/core_dependencies.cmake)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_STANDARD 17 CACHE STRING "The C++ standard")
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  enable_testing()
else()
  # A host builds what it links, and installs none of it.
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

add_library(tilegate_core INTERFACE)
target_compile_features(tilegate_core INTERFACE cxx_std_17)
target_include_directories(tilegate_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tilegate_core INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::status absl::statusor
  absl::strings absl::time fmt::fmt PkgConfig::tilegate_xxhash Threads::Threads)
tilegate_export(tilegate_core core)

add_subdirectory(src)
add_subdirectory(adapters)

tilegate_part(EXAMPLES "the examples" TOP_LEVEL_ONLY)
if(TILEGATE_BUILDS_EXAMPLES)
  add_subdirectory(examples)
endif()

tilegate_part(TESTS "the tests" TOP_LEVEL_ONLY PARTS LIBRARY PACKAGES GTest rapidcheck)
if(TILEGATE_BUILDS_TESTS)
  add_subdirectory(tests)
endif()

tilegate_part(BENCHMARKS "the benchmarks" TOP_LEVEL_ONLY PARTS LIBRARY PACKAGES benchmark)
if(TILEGATE_BUILDS_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()

include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/debian_package.cmake)
endif()
tilegate_print_parts()
