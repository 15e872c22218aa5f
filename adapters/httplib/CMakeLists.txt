tilegate_part(HTTPLIB "the cpp-httplib adapter" PARTS LIBRARY)
if(NOT TILEGATE_BUILDS_HTTPLIB)
  return()
endif()

# The host brings httplib.h: most keep a copy of their own, and its macros change its classes.
add_library(tilegate_httplib INTERFACE)
target_include_directories(tilegate_httplib INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(tilegate_httplib INTERFACE tilegate::tilegate)
tilegate_export(tilegate_httplib httplib)
install(DIRECTORY include/tilegate TYPE INCLUDE COMPONENT development)
