tilegate_part(C "the C interface" PARTS LIBRARY)
if(NOT TILEGATE_BUILDS_C)
  return()
endif()

add_library(tilegate_c SHARED admission.cpp admit.cpp filter.cpp)
# The soname never changes, for the interface only grows.
set_target_properties(tilegate_c PROPERTIES
  OUTPUT_NAME tilegate SOVERSION 1 VERSION 1.0.0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(tilegate_c PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(tilegate_c PRIVATE TILEGATE_VERSION="${PROJECT_VERSION}")
# nodelete: a store's thread may still be ending when a host unloads its module.
target_link_options(tilegate_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
tilegate_host(tilegate_c)
tilegate_export(tilegate_c c)

# Relative paths, so that an installation can be moved.
file(RELATIVE_PATH includedir_from_libdir
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tilegate.pc.in tilegate.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tilegate.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)
install(FILES include/tilegate.h TYPE INCLUDE COMPONENT development)
