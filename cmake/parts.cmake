# Optional parts. Each has an option TILEGATE_<NAME>: AUTO builds it when its dependencies are
# there, ON insists, OFF leaves it out.

set(TILEGATE_PARTS AUTO CACHE STRING "What AUTO means for every optional part: AUTO, ON or OFF")

# What is installed belongs to the component `programs`, unless it names another or comes from one of
# these parts, each of which is a component of its own.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME programs)
set(tilegate_component_parts APACHE CONSOLE NGINX)

# tilegate_part(NAME description [TOP_LEVEL_ONLY] [PARTS ...] [PACKAGES ...] [MODULES ...]
#               [PROGRAMS ...] [HEADERS ...])
#
# Sets TILEGATE_BUILDS_<NAME>. PACKAGES are CMake packages. A pkg-config module in MODULES becomes
# the target PkgConfig::tilegate_<module>, and a program's path is in TILEGATE_PROGRAM_<program>.
# The folder that holds a header is in TILEGATE_HEADER_<header>.
# A macro, so that what find_package defines reaches the caller.
macro(tilegate_part name description)
  cmake_parse_arguments(_part "TOP_LEVEL_ONLY" "" "PARTS;PACKAGES;MODULES;PROGRAMS;HEADERS" ${ARGN})
  set(TILEGATE_${name} AUTO CACHE STRING "Build ${description}: AUTO, ON or OFF")
  set(_wanted ${TILEGATE_${name}})
  if(_wanted STREQUAL AUTO)
    set(_wanted ${TILEGATE_PARTS})
    if(_part_TOP_LEVEL_ONLY AND NOT PROJECT_IS_TOP_LEVEL)
      set(_wanted OFF)
    endif()
  endif()

  if("${name}" IN_LIST tilegate_component_parts)
    string(TOLOWER ${name} CMAKE_INSTALL_DEFAULT_COMPONENT_NAME)
  endif()

  set(_missing "")
  if(_wanted)
    _tilegate_find_needs()
  endif()
  list(JOIN _missing ", " _missing)

  set(TILEGATE_BUILDS_${name} OFF CACHE INTERNAL "")
  if(NOT _wanted)
    set(_state "turned off")
  elseif(_missing STREQUAL "")
    set(_state "built")
    set(TILEGATE_BUILDS_${name} ON CACHE INTERNAL "")
  elseif(_wanted STREQUAL AUTO)
    set(_state "left out, for want of ${_missing}")
  else()
    message(FATAL_ERROR "Cannot build ${description} (TILEGATE_${name}) without ${_missing}")
  endif()
  set_property(GLOBAL APPEND PROPERTY tilegate_parts "${description} (TILEGATE_${name}): ${_state}")
endmacro()

macro(_tilegate_find_needs)
  foreach(_need IN LISTS _part_PARTS)
    if(NOT TILEGATE_BUILDS_${_need})
      list(APPEND _missing TILEGATE_${_need})
    endif()
  endforeach()
  foreach(_need IN LISTS _part_PACKAGES)
    find_package(${_need} QUIET)
    if(NOT ${_need}_FOUND)
      list(APPEND _missing ${_need})
    endif()
  endforeach()
  foreach(_need IN LISTS _part_MODULES)
    pkg_check_modules(tilegate_${_need} QUIET IMPORTED_TARGET GLOBAL ${_need})
    if(NOT tilegate_${_need}_FOUND)
      list(APPEND _missing ${_need})
    endif()
  endforeach()
  foreach(_need IN LISTS _part_HEADERS)
    find_path(TILEGATE_HEADER_${_need} ${_need})
    if(NOT TILEGATE_HEADER_${_need})
      list(APPEND _missing ${_need})
    endif()
  endforeach()
  foreach(_need IN LISTS _part_PROGRAMS)
    find_program(TILEGATE_PROGRAM_${_need} ${_need})
    if(NOT TILEGATE_PROGRAM_${_need})
      list(APPEND _missing ${_need})
    endif()
  endforeach()
endmacro()

function(tilegate_print_parts)
  get_property(parts GLOBAL PROPERTY tilegate_parts)
  foreach(part IN LISTS parts)
    message(STATUS "tilegate: ${part}")
  endforeach()
endfunction()
