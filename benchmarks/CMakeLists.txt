add_executable(tilegate-benchmarks main.cpp contest.cpp deployed_contests.cpp tail_latency.cpp)
target_compile_definitions(tilegate-benchmarks PRIVATE
  TILEGATE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_include_directories(tilegate-benchmarks PRIVATE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tilegate-benchmarks PRIVATE tilegate::tilegate benchmark::benchmark)
tilegate_strict(tilegate-benchmarks)

# benchmarks/released sets this, and the other contests need what that release lacks.
if(NOT TILEGATE_BENCHMARKS_OF_RELEASE)
  target_sources(tilegate-benchmarks PRIVATE
    gate_contests.cpp scale_contests.cpp store_contests.cpp worst_requests.cpp)
  target_compile_definitions(tilegate-benchmarks PRIVATE TILEGATE_ALL_CONTESTS)
endif()

if(TILEGATE_BUILDS_CLI AND NOT TILEGATE_BENCHMARKS_OF_RELEASE)
  target_sources(tilegate-benchmarks PRIVATE history_contests.cpp)
  target_compile_definitions(tilegate-benchmarks PRIVATE TILEGATE_HISTORY_CONTESTS)
  target_link_libraries(tilegate-benchmarks PRIVATE tilegate_admin)
endif()

if(TILEGATE_BUILDS_REDIS)
  target_sources(tilegate-benchmarks PRIVATE redis_contests.cpp)
  target_include_directories(tilegate-benchmarks PRIVATE
    $<TARGET_PROPERTY:tilegate_redis,INCLUDE_DIRECTORIES>)
  target_compile_definitions(tilegate-benchmarks PRIVATE TILEGATE_REDIS_CONTESTS)
  target_link_libraries(tilegate-benchmarks PRIVATE tilegate::redis PkgConfig::tilegate_hiredis)
endif()

if(TILEGATE_BUILDS_NGINX)
  add_library(ngx_http_floor_module MODULE nginx_floor.cpp)
  set_target_properties(ngx_http_floor_module PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(ngx_http_floor_module PRIVATE
    ${PROJECT_SOURCE_DIR}/adapters/nginx ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(ngx_http_floor_module SYSTEM PRIVATE
    $<TARGET_PROPERTY:ngx_http_tilegate_module,INCLUDE_DIRECTORIES>)
  target_link_libraries(ngx_http_floor_module PRIVATE tilegate::tilegate benchmark::benchmark)
  target_link_options(ngx_http_floor_module PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/adapters/nginx/exports.map)
  tilegate_strict(ngx_http_floor_module)
endif()

set(TILEGATE_FOLLY_PREFIX "" CACHE PATH "An installation of folly for the benchmarks to compare with")
if(TILEGATE_FOLLY_PREFIX)
  # A library apart: folly needs C++20, and brings its own release of fmt.
  add_library(tilegate_folly_peers SHARED folly_peers.cpp)
  set_target_properties(tilegate_folly_peers PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_definitions(tilegate_folly_peers PRIVATE GLOG_USE_GLOG_EXPORT
    INTERFACE TILEGATE_FOLLY_PEERS)
  target_include_directories(tilegate_folly_peers SYSTEM PRIVATE ${TILEGATE_FOLLY_PREFIX}/include
    ${PROJECT_SOURCE_DIR}/include)
  set(libraries folly glog fmt)
  list(TRANSFORM libraries REPLACE .+ ${TILEGATE_FOLLY_PREFIX}/lib/lib\\0.so)
  target_link_libraries(tilegate_folly_peers PRIVATE ${libraries} benchmark::benchmark)
  target_link_libraries(tilegate-benchmarks PRIVATE tilegate_folly_peers)
  # Its C++ runtime is newer than the system's, and a process has only one.
  target_link_libraries(tilegate-benchmarks PRIVATE ${TILEGATE_FOLLY_PREFIX}/lib/libstdc++.so.6)
endif()
