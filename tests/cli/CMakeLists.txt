if(NOT TILEGATE_BUILDS_CLI)
  return()
endif()
tilegate_part(CLI_TESTS "the tilegate program's tests" PROGRAMS python3 chromium chromedriver)
if(NOT TILEGATE_BUILDS_CLI_TESTS)
  return()
endif()

tilegate_python_tests(Cli TIMEOUT 300 ENVIRONMENT
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli> CXXFLAGS=${CMAKE_CXX_FLAGS}
  WITH_LIBYAML=$<BOOL:${TILEGATE_BUILDS_LIBYAML}>)
