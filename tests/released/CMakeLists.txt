# Programs that were written against a release and never change: see docs/compatibility.md.

tilegate_part(RELEASED_TESTS "the programs of earlier releases"
              PARTS BEAST C GDAL PROMETHEUS REDIS)
if(NOT TILEGATE_BUILDS_RELEASED_TESTS)
  return()
endif()

set(release ${CMAKE_CURRENT_SOURCE_DIR}/9a9196c)

# A later compiler or lint rule may find fault with what cannot be edited, so they get no warnings.
function(released_program name)
  target_include_directories(${name} PRIVATE ${release})
  target_compile_options(${name} PRIVATE -O0 -w)
  set_target_properties(${name} PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

set(sources cost filter gate limits policy store)
list(TRANSFORM sources REPLACE ".+" "${release}/library/\\0_test.cpp")
tilegate_test(released_test SOURCES ${sources} LIBRARIES tilegate::tilegate tilegate::prometheus)
released_program(released_test)

tilegate_test(released_adapters_test LIBRARIES tilegate::beast tilegate::gdal
  SOURCES ${release}/adapters/beast_test.cpp ${release}/adapters/gdal_test.cpp)
released_program(released_adapters_test)
# MapServer's header must come before httplib's, whose macro QUERY would break it.
if(TILEGATE_BUILDS_MAPSERVER)
  target_sources(released_adapters_test PRIVATE ${release}/adapters/mapserver_test.cpp)
  target_link_libraries(released_adapters_test PRIVATE tilegate::mapserver)
endif()
if(TILEGATE_BUILDS_HTTPLIB_EXAMPLE)
  target_sources(released_adapters_test PRIVATE ${release}/adapters/httplib_test.cpp)
  target_link_libraries(released_adapters_test PRIVATE
    tilegate::httplib PkgConfig::tilegate_cpp-httplib)
endif()

# With the release's header, the C program checks the ABI. With today's, it checks the source.
foreach(name IN ITEMS released_c_binary released_c_source)
  add_executable(${name} ${release}/c/program.c)
  target_link_libraries(${name} PRIVATE tilegate::c)
  released_program(${name})
endforeach()
target_include_directories(released_c_binary BEFORE PRIVATE ${release}/c/include)

tilegate_python_tests(Released ENVIRONMENT
  WITH_RELEASED_HEADER=$<TARGET_FILE:released_c_binary>
  WITH_PRESENT_HEADER=$<TARGET_FILE:released_c_source>)
