tilegate_part(SERVER_TESTS "the tile server's tests" PARTS REDIS TILE_SERVER
              PROGRAMS chromedriver chromium gdal_translate redis-server)
if(NOT TILEGATE_BUILDS_SERVER_TESTS)
  return()
endif()

# The system's own Python is the one that has its packages of GDAL and Selenium.
find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_TILE_SERVER=$<TARGET_FILE:tilegate-tile-server>)
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  string(REPLACE test_ TileServer. name ${name})
  add_test(NAME ${name} COMMAND ${TILEGATE_PYTHON} ${suite} --verbose)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
