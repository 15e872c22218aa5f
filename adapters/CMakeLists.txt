add_subdirectory(beast)
add_subdirectory(gdal)
