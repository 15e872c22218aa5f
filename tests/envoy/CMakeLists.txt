tilegate_part(ENVOY_TESTS "the tests of the service for Envoy" PARTS ENVOY REDIS
              PROGRAMS npm redis-server)
if(NOT TILEGATE_BUILDS_ENVOY_TESTS)
  return()
endif()

# The system's own Python is the one that has its packages of gRPC and YAML.
find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)

set(api ${CMAKE_CURRENT_BINARY_DIR}/envoy_api.binpb)
add_test(NAME Envoy.api
  COMMAND ${CMAKE_COMMAND} -DNPM=${TILEGATE_PROGRAM_npm} -DPROTOC=${TILEGATE_PROGRAM_protoc}
          -DOUTPUT=${api} -P ${CMAKE_CURRENT_SOURCE_DIR}/envoy_api.cmake)
set_tests_properties(Envoy.api PROPERTIES FIXTURES_SETUP envoy_api TIMEOUT 300)

set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  ENVOY_API=${api}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_RLS=$<TARGET_FILE:tilegate-rls>)
file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  cmake_path(GET suite STEM name)
  string(REPLACE test_ Envoy. name ${name})
  add_test(NAME ${name} COMMAND ${TILEGATE_PYTHON} ${suite} --verbose)
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" FIXTURES_REQUIRED envoy_api TIMEOUT 600)
endforeach()
