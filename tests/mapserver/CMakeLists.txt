if(TILEGATE_BUILDS_MAPSERVER)
  tilegate_test(mapserver_test LIBRARIES tilegate::mapserver SOURCES gatekeeper_test.cpp)
endif()

list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(MAPSERVER_TESTS "the MapServer adapter's tests" PARTS CLI MAPSERV PROMETHEUS REDIS
              PROGRAMS fcgiwrap mapserv nginx redis-server spawn-fcgi)
if(NOT TILEGATE_BUILDS_MAPSERVER_TESTS)
  return()
endif()

tilegate_python_tests(MapServer ENVIRONMENT
  FCGIWRAP=${TILEGATE_PROGRAM_fcgiwrap}
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  SPAWN_FCGI=${TILEGATE_PROGRAM_spawn-fcgi}
  STOCK_MAPSERV=${TILEGATE_PROGRAM_mapserv}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  TILEGATE_MAPSERV=$<TARGET_FILE:tilegate-mapserv>)
