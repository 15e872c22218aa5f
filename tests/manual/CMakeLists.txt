tilegate_part(MANUAL_TESTS "the tests of the manual"
              PARTS BEAST C CLI CONSOLE ENVOY HTTPLIB_EXAMPLE MAPSERVER TILE_SERVER)
if(NOT TILEGATE_BUILDS_MANUAL_TESTS)
  return()
endif()

# Writes the Nth block of C or C++ of each page to snippets/PAGE_N.inc.
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
list(APPEND pages ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  file(READ ${page} rest)
  set(number 0)
  while(rest MATCHES "\n```c(pp)?\n(.*)")
    string(FIND "${CMAKE_MATCH_2}" "```" end)
    string(SUBSTRING "${CMAKE_MATCH_2}" 0 ${end} snippet)
    string(SUBSTRING "${CMAKE_MATCH_2}" ${end} -1 rest)
    math(EXPR number "${number} + 1")
    file(CONFIGURE OUTPUT snippets/${name}_${number}.inc CONTENT "@snippet@" @ONLY)
  endwhile()
endforeach()

# These are only compiled, each within the declarations that its page takes for granted.
# MapServer's header must come before httplib's, whose macro QUERY would break it.
add_library(manual_snippets OBJECT library_snippets.cpp adapter_snippets.cpp c_snippets.c)
target_link_libraries(manual_snippets PRIVATE
  tilegate::beast tilegate::c tilegate::httplib tilegate::mapserver PkgConfig::tilegate_cpp-httplib)
target_compile_options(manual_snippets PRIVATE -O0)

tilegate_test(manual_test SOURCES own_parts_test.cpp LIBRARIES tilegate::tilegate)
foreach(target IN ITEMS manual_snippets manual_test)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

tilegate_python_tests(Manual ENVIRONMENT PROGRAMS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
