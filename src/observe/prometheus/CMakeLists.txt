# The CMake package would also insist on an HTTP server and client, which are not used.
tilegate_part(PROMETHEUS "metrics for Prometheus" MODULES prometheus-cpp-core)
if(NOT TILEGATE_BUILDS_PROMETHEUS)
  return()
endif()

add_library(tilegate_prometheus STATIC collect.cpp expiry_gauges.cpp quota_gauges.cpp)
target_include_directories(tilegate_prometheus PRIVATE ../..)
target_link_libraries(tilegate_prometheus
  PUBLIC tilegate::tilegate PkgConfig::tilegate_prometheus-cpp-core)
# Metrics::text refers to this function weakly, which alone takes nothing out of a static library.
target_link_options(tilegate_prometheus INTERFACE LINKER:--undefined=tilegate_write_metrics)
tilegate_strict(tilegate_prometheus)
tilegate_export(tilegate_prometheus prometheus MODULES prometheus-cpp-core)
