list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(MAPSERVER_TESTS "the MapServer adapter's tests" PARTS CLI MAPSERV PROMETHEUS REDIS
              PROGRAMS fcgiwrap mapserv nginx redis-server spawn-fcgi)
if(NOT TILEGATE_BUILDS_MAPSERVER_TESTS)
  return()
endif()

find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  FCGIWRAP=${TILEGATE_PROGRAM_fcgiwrap}
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  SPAWN_FCGI=${TILEGATE_PROGRAM_spawn-fcgi}
  STOCK_MAPSERV=${TILEGATE_PROGRAM_mapserv}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  TILEGATE_MAPSERV=$<TARGET_FILE:tilegate-mapserv>)
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  string(REPLACE test_ MapServer. name ${name})
  add_test(NAME ${name} COMMAND ${TILEGATE_PYTHON} ${suite} --verbose)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
