tilegate_part(PACKAGE_TESTS "the tests of packaging" PARTS CLI TILE_SERVER
              PROGRAMS dpkg-deb dpkg-shlibdeps file git)
if(NOT TILEGATE_BUILDS_PACKAGE_TESTS)
  return()
endif()

tilegate_python_tests(Package ENVIRONMENT
  BUILD=${PROJECT_BINARY_DIR}
  CMAKE=${CMAKE_COMMAND}
  CPACK=${CMAKE_CPACK_COMMAND}
  CXX=${CMAKE_CXX_COMPILER}
  CXXFLAGS=${CMAKE_CXX_FLAGS})
