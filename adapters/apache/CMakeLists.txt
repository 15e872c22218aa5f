list(APPEND CMAKE_INCLUDE_PATH /usr/include/apache2 /usr/include/httpd)  # Debian's and Fedora's
tilegate_part(APACHE "the Apache module" TOP_LEVEL_ONLY PARTS LIBRARY
              HEADERS ap_mmn.h MODULES apr-1 apr-util-1)
if(NOT TILEGATE_BUILDS_APACHE)
  return()
endif()

add_library(mod_tilegate MODULE
  admit.cpp body.cpp directives.cpp headers.cpp lifecycle.cpp metrics.cpp mod_tile.cpp module.cpp
  preflight.cpp response.cpp variables.cpp)
set_target_properties(mod_tilegate PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Apache's program provides APR, so only its headers are used.
target_include_directories(mod_tilegate SYSTEM PRIVATE ${TILEGATE_HEADER_ap_mmn.h}
  ${tilegate_apr-1_INCLUDE_DIRS} ${tilegate_apr-util-1_INCLUDE_DIRS})
# nodelete: Apache unloads its modules at each restart, but the metrics and the filter carry on.
target_link_options(mod_tilegate PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
tilegate_host(mod_tilegate)
target_compile_options(mod_tilegate PRIVATE -Wno-cast-qual)  # APR's macros for buckets do that.

install(TARGETS mod_tilegate DESTINATION lib/apache2/modules)
