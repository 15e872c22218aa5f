list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(APACHE_TESTS "the Apache module's tests" PARTS APACHE PROMETHEUS REDIS
              PROGRAMS apache2 curl mapserv redis-server setsid)
if(NOT TILEGATE_BUILDS_APACHE_TESTS)
  return()
endif()

tilegate_python_tests(Apache ENVIRONMENT
  APACHE_PROGRAM=${TILEGATE_PROGRAM_apache2}
  APACHE_MODULE=$<TARGET_FILE:mod_tilegate>
  STOCK_MAPSERV=${TILEGATE_PROGRAM_mapserv}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server})
