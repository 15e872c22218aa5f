tilegate_part(C_EXAMPLE "the C example" PARTS C MODULES libmicrohttpd)
if(NOT TILEGATE_BUILDS_C_EXAMPLE)
  return()
endif()

add_executable(tilegate-c-server server.c)
set_target_properties(tilegate-c-server PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)
target_link_libraries(tilegate-c-server PRIVATE tilegate::c PkgConfig::tilegate_libmicrohttpd)
tilegate_strict(tilegate-c-server)
