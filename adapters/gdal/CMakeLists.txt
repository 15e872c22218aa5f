tilegate_part(GDAL "the GDAL adapter" PACKAGES GDAL)
if(NOT TILEGATE_BUILDS_GDAL)
  return()
endif()

add_library(tilegate_gdal STATIC crs_resolver.cpp projection.cpp requests.cpp)
target_include_directories(tilegate_gdal PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tilegate_gdal PUBLIC tilegate::core GDAL::GDAL)
tilegate_strict(tilegate_gdal)
tilegate_export(tilegate_gdal gdal PACKAGES GDAL)
install(DIRECTORY include/tilegate TYPE INCLUDE COMPONENT development)
