add_test(NAME Package.InstalledLibraryBuildsAHost
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build_against_install ${PROJECT_BINARY_DIR} ${CMAKE_COMMAND})
set_tests_properties(Package.InstalledLibraryBuildsAHost PROPERTIES
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}" TIMEOUT 300)

# Never built here: this only puts the host's source before the linter.
add_library(package_host OBJECT EXCLUDE_FROM_ALL host/main.cpp)
target_link_libraries(package_host PRIVATE tilegate::tilegate)
