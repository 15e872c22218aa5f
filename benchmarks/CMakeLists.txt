add_executable(tilegate-benchmarks main.cpp contest.cpp gate_contests.cpp plain_limiter.cpp
                                   store_contests.cpp)
target_include_directories(tilegate-benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tilegate-benchmarks PRIVATE tilegate::tilegate benchmark::benchmark)
tilegate_strict(tilegate-benchmarks)

if(TILEGATE_BUILDS_REDIS)
  target_sources(tilegate-benchmarks PRIVATE redis_contests.cpp)
  target_include_directories(tilegate-benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(tilegate-benchmarks PRIVATE TILEGATE_REDIS_CONTESTS)
  target_link_libraries(tilegate-benchmarks PRIVATE tilegate::redis PkgConfig::tilegate_hiredis)
endif()
