if(NOT TILEGATE_BUILDS_PROMETHEUS)
  return()
endif()

find_package(nlohmann_json REQUIRED)
tilegate_test(observe_test LIBRARIES tilegate::prometheus nlohmann_json::nlohmann_json
  SOURCES audit_flood_test.cpp audit_test.cpp metrics_test.cpp policy_copy_test.cpp reload_test.cpp)
if(TILEGATE_BUILDS_CLI)
  target_sources(observe_test PRIVATE replay_test.cpp)
  target_compile_definitions(observe_test PRIVATE TILEGATE_CLI="$<TARGET_FILE:tilegate_cli>")
  add_dependencies(observe_test tilegate_cli)
endif()

tilegate_part(OPERATIONS_TESTS "the tests of alerts and of the operator's commands"
              PARTS CLI REDIS TILE_SERVER PROGRAMS prometheus promtool python3 redis-server)
if(NOT TILEGATE_BUILDS_OPERATIONS_TESTS)
  return()
endif()

add_test(NAME Operations.alerts COMMAND ${TILEGATE_PROGRAM_promtool} test rules rules_test.yml
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/examples/prometheus)

tilegate_python_tests(Operations ENVIRONMENT
  PROMETHEUS=${TILEGATE_PROGRAM_prometheus}
  PROMTOOL=${TILEGATE_PROGRAM_promtool}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  TILEGATE_TILE_SERVER=$<TARGET_FILE:tilegate-tile-server>)
