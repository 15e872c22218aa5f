tilegate_part(C_TESTS "the tests of the C interface" PARTS C_EXAMPLE PROMETHEUS REDIS
              PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_C_TESTS)
  return()
endif()

tilegate_test(c_test LIBRARIES tilegate::c PkgConfig::tilegate_hiredis
  SOURCES admission_test.cpp compatibility_test.cpp filter_test.cpp no_memory_test.cpp)

find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests
  PYTHONDONTWRITEBYTECODE=1
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  EXAMPLE_SERVER=$<TARGET_FILE:tilegate-c-server>
  EXAMPLE_POLICY=${PROJECT_SOURCE_DIR}/examples/c/policy.yaml
  ADAPTER_BUILD=${PROJECT_BINARY_DIR}/adapters/c
  CMAKE=${CMAKE_COMMAND}
  PKG_CONFIG=${PKG_CONFIG_EXECUTABLE}
  CC=${CMAKE_C_COMPILER}
  CFLAGS=${CMAKE_C_FLAGS})
foreach(suite IN ITEMS example installed)
  add_test(NAME C.${suite}
    COMMAND ${TILEGATE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py --verbose)
  set_tests_properties(C.${suite} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
