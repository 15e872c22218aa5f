list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(SOAK_TEST "the soak test" PARTS CLI NGINX PROMETHEUS REDIS TILE_SERVER
              PROGRAMS nginx python3 redis-server)
if(NOT TILEGATE_BUILDS_SOAK_TEST)
  return()
endif()

set(environment
  ASAN_OPTIONS=quarantine_size_mb=0  # It would hold freed memory back.
  CXXFLAGS=${CMAKE_CXX_FLAGS}
  NGINX_MODULE=$<TARGET_FILE:ngx_http_tilegate_module>
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  TILEGATE_TILE_SERVER=$<TARGET_FILE:tilegate-tile-server>)
add_test(NAME Soak.brief
         COMMAND ${TILEGATE_PROGRAM_python3} -B ${CMAKE_CURRENT_SOURCE_DIR}/soak.py --seconds 5)
# Alone, since a sentinel takes a primary that waits for a core to be dead.
set_tests_properties(Soak.brief PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300 RUN_SERIAL ON)
