list(APPEND CMAKE_MODULE_PATH ${CMAKE_CURRENT_SOURCE_DIR}/cmake)
tilegate_part(TILE_SERVER "the tile server" PARTS BEAST PACKAGES Boost CLI11 GDAL Leaflet)
if(NOT TILEGATE_BUILDS_TILE_SERVER)
  return()
endif()

include(cmake/embed.cmake)
file(GLOB page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
set(embedded "")
embed_files(embedded kPage /page/ ${page} ${Leaflet_DIR}/leaflet.js ${Leaflet_DIR}/leaflet.css)
embed_files(embedded kSample "" sample/countries-110m.json)
configure_file(cmake/embedded_files.hpp.in embedded/embedded_files.hpp @ONLY)

add_executable(tilegate-tile-server
  main.cpp
  drawing/image.cpp drawing/map.cpp drawing/raster_map.cpp drawing/shapes.cpp drawing/vector_map.cpp
  server/server.cpp
  service/assets.cpp service/map_service.cpp service/wms.cpp service/wms_documents.cpp)
target_include_directories(tilegate-tile-server PRIVATE .)
target_include_directories(tilegate-tile-server SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
target_link_libraries(tilegate-tile-server PRIVATE tilegate::beast CLI11::CLI11 GDAL::GDAL)
tilegate_host(tilegate-tile-server)

install(TARGETS tilegate-tile-server)
install(FILES policy.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/tilegate RENAME demo-policy.yaml)
install(FILES sample/LICENSE TYPE DOC RENAME LICENSE.sample-map)
