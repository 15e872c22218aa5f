if(TILEGATE_BUILDS_GDAL)
  find_package(GDAL REQUIRED)
  tilegate_test(gdal_tests SOURCES crs_resolver_test.cpp requests_test.cpp
                LIBRARIES tilegate::gdal tilegate::tilegate)
endif()
