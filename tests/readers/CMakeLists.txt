find_package(nlohmann_json REQUIRED)

tilegate_test(reader_tests
  SOURCES arcgis_test.cpp channels.cpp limits_test.cpp location_test.cpp mapserver_test.cpp
          ogcapi_test.cpp properties_test.cpp recorded_test.cpp servers_test.cpp wcs_test.cpp
          wfs_test.cpp wms_test.cpp
  LIBRARIES tilegate::tilegate nlohmann_json::nlohmann_json $<TARGET_NAME_IF_EXISTS:tilegate_gdal>)
target_compile_definitions(reader_tests PRIVATE
  TILEGATE_STARTER_POLICY="${PROJECT_SOURCE_DIR}/src/cli/starter_policy.yaml"
  $<$<TARGET_EXISTS:tilegate_gdal>:TILEGATE_WITH_GDAL>)
