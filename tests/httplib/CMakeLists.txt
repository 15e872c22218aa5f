tilegate_part(HTTPLIB_TESTS "the tests of the cpp-httplib adapter"
              PARTS HTTPLIB_EXAMPLE PROMETHEUS REDIS PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_HTTPLIB_TESTS)
  return()
endif()

tilegate_test(httplib_test SOURCES guard_test.cpp
  LIBRARIES tilegate::httplib PkgConfig::tilegate_cpp-httplib)

find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  EXAMPLE_SERVER=$<TARGET_FILE:tilegate-httplib-server>
  EXAMPLE_POLICY=${PROJECT_SOURCE_DIR}/examples/httplib/policy.yaml)
add_test(NAME Httplib.example
  COMMAND ${TILEGATE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_example.py --verbose)
set_tests_properties(Httplib.example PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
