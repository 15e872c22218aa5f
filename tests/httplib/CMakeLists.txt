tilegate_part(HTTPLIB_TESTS "the tests of the cpp-httplib adapter"
              PARTS HTTPLIB_EXAMPLE PROMETHEUS REDIS PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_HTTPLIB_TESTS)
  return()
endif()

tilegate_test(httplib_test SOURCES guard_test.cpp
  LIBRARIES tilegate::httplib PkgConfig::tilegate_cpp-httplib)

tilegate_python_tests(Httplib ENVIRONMENT
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  EXAMPLE_SERVER=$<TARGET_FILE:tilegate-httplib-server>
  EXAMPLE_POLICY=${PROJECT_SOURCE_DIR}/examples/httplib/policy.yaml)
