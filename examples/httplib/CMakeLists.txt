tilegate_part(HTTPLIB_EXAMPLE "the cpp-httplib example" PARTS HTTPLIB MODULES cpp-httplib)
if(NOT TILEGATE_BUILDS_HTTPLIB_EXAMPLE)
  return()
endif()

add_executable(tilegate-httplib-server main.cpp)
target_link_libraries(tilegate-httplib-server PRIVATE
  tilegate::httplib PkgConfig::tilegate_cpp-httplib
  $<TARGET_NAME_IF_EXISTS:tilegate::redis> $<TARGET_NAME_IF_EXISTS:tilegate::prometheus>)
tilegate_strict(tilegate-httplib-server)
