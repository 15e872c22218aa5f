add_subdirectory(beast)
add_subdirectory(c)
add_subdirectory(gdal)
add_subdirectory(httplib)
