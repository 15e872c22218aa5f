tilegate_part(NGINX_TESTS "the nginx module's tests" PARTS NGINX PROMETHEUS REDIS
              PROGRAMS curl nginx nm redis-server)
if(NOT TILEGATE_BUILDS_NGINX_TESTS)
  return()
endif()

find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  NGINX_MODULE=$<TARGET_FILE:ngx_http_tilegate_module>
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server})
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  string(REPLACE test_ Nginx. name ${name})
  add_test(NAME ${name} COMMAND ${TILEGATE_PYTHON} ${suite} --verbose)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
