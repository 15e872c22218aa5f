tilegate_part(CONSOLE_TESTS "the console's tests" PARTS CONSOLE REDIS TILE_SERVER
              PROGRAMS chromedriver chromium redis-server)
if(NOT TILEGATE_BUILDS_CONSOLE_TESTS)
  return()
endif()

tilegate_test(console_test LIBRARIES tilegate_console_api
  SOURCES render_test.cpp throttle_test.cpp token_file_test.cpp)

set(page ${PROJECT_BINARY_DIR}/src/console/page)
add_test(NAME Console.types_and_lint COMMAND ${TILEGATE_PROGRAM_npm} run --silent check
         WORKING_DIRECTORY ${page})

tilegate_python_tests(Console ENVIRONMENT
  AXE=${page}/node_modules/axe-core/axe.min.js
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE=$<TARGET_FILE:tilegate_cli>
  TILEGATE_CONSOLE=$<TARGET_FILE:tilegate-console>
  TILEGATE_TILE_SERVER=$<TARGET_FILE:tilegate-tile-server>)
