tilegate_part(C_TESTS "the tests of the C interface" PARTS C_EXAMPLE PROMETHEUS REDIS
              PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_C_TESTS)
  return()
endif()

tilegate_test(c_test LIBRARIES tilegate::c PkgConfig::tilegate_hiredis
  SOURCES admission_test.cpp compatibility_test.cpp filter_test.cpp no_memory_test.cpp
          waiting_test.cpp)

tilegate_python_tests(C ENVIRONMENT
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  EXAMPLE_SERVER=$<TARGET_FILE:tilegate-c-server>
  EXAMPLE_POLICY=${PROJECT_SOURCE_DIR}/examples/c/policy.yaml
  ADAPTER_BUILD=${PROJECT_BINARY_DIR}/adapters/c
  CMAKE=${CMAKE_COMMAND}
  PKG_CONFIG=${PKG_CONFIG_EXECUTABLE}
  CC=${CMAKE_C_COMPILER}
  "CFLAGS=${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}")
