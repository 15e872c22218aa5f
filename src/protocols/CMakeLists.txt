target_sources(tilegate_library PRIVATE
  arcgis.cpp
  cql.cpp
  crs_cache.cpp
  esri_json.cpp
  gml.cpp
  json_reader.cpp
  mapserver.cpp
  number.cpp
  ogcapi.cpp
  ows.cpp
  parameters.cpp
  path_template.cpp
  print.cpp
  protocols.cpp
  search.cpp
  source.cpp
  text.cpp
  tile_paths.cpp
  tiles.cpp
  wcs.cpp
  wfs.cpp
  window.cpp
  wms.cpp
  xml.cpp
  xml_requests.cpp)
target_link_libraries(tilegate_library PRIVATE pugixml::pugixml nlohmann_json::nlohmann_json)
