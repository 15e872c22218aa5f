tilegate_part(BEAST "the Boost.Beast adapter" PARTS LIBRARY PACKAGES Boost)
if(NOT TILEGATE_BUILDS_BEAST)
  return()
endif()

add_library(tilegate_beast INTERFACE)
target_include_directories(tilegate_beast INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(tilegate_beast INTERFACE tilegate::tilegate Boost::headers)
tilegate_export(tilegate_beast beast PACKAGES Boost)
install(DIRECTORY include/tilegate TYPE INCLUDE COMPONENT development)
