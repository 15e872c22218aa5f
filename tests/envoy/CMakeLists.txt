tilegate_part(ENVOY_TESTS "the tests of the service for Envoy" PARTS ENVOY REDIS
              PROGRAMS npm redis-server)
if(NOT TILEGATE_BUILDS_ENVOY_TESTS)
  return()
endif()

set(api ${CMAKE_CURRENT_BINARY_DIR}/envoy_api.binpb)
add_test(NAME Envoy.api
  COMMAND ${CMAKE_COMMAND} -DNPM=${TILEGATE_PROGRAM_npm} -DPROTOC=${TILEGATE_PROGRAM_protoc}
          -DOUTPUT=${api} -P ${CMAKE_CURRENT_SOURCE_DIR}/envoy_api.cmake)
set_tests_properties(Envoy.api PROPERTIES FIXTURES_SETUP envoy_api TIMEOUT 300)

tilegate_python_tests(Envoy FIXTURES envoy_api ENVIRONMENT
  ENVOY_API=${api}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_RLS=$<TARGET_FILE:tilegate-rls>)
