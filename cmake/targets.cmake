# How this project's own targets are compiled and exported. Nothing here reaches a host's targets.

option(TILEGATE_WARNINGS_AS_ERRORS "Fail tilegate's own build on a warning" OFF)

function(tilegate_strict target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow -Wcast-qual
    $<$<COMPILE_LANGUAGE:CXX>:-Wold-style-cast -Wnon-virtual-dtor -Woverloaded-virtual>
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wthread-safety>
    $<$<BOOL:${TILEGATE_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # GCC takes a source file that a unit includes for a header, where this would be a fault.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
  endif()
  # Hosts link the static libraries into shared modules.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Without this, GCC inlines none of such a library's own functions.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

# tilegate_export(target name [PACKAGES ...] [MODULES ...])
#
# Offers the target as tilegate::<name>, here and once installed. PACKAGES and MODULES are what it
# links, which the installed package must find again.
function(tilegate_export target name)
  cmake_parse_arguments(links "" "" "PACKAGES;MODULES" ${ARGN})
  add_library(tilegate::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT tilegate
          ARCHIVE COMPONENT development LIBRARY COMPONENT library NAMELINK_COMPONENT development)
  set_property(GLOBAL APPEND PROPERTY tilegate_linked_packages ${links_PACKAGES})
  set_property(GLOBAL APPEND PROPERTY tilegate_linked_modules ${links_MODULES})
endfunction()

# For a program or module that opens a filter: it may include src/host, and gets the optional parts
# that a store's URL and the metrics need.
function(tilegate_host target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE tilegate::tilegate
    $<TARGET_NAME_IF_EXISTS:tilegate::redis> $<TARGET_NAME_IF_EXISTS:tilegate::prometheus>)
  tilegate_strict(${target})
endfunction()
