add_subdirectory(gdal)
