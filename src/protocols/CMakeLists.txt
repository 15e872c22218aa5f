target_sources(tilegate_library PRIVATE
  arcgis.cpp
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
  protocols.cpp
  source.cpp
  text.cpp
  tiles.cpp
  wcs.cpp
  wfs.cpp
  window.cpp
  wms.cpp
  xml.cpp
  xml_requests.cpp)
target_link_libraries(tilegate_library PRIVATE pugixml::pugixml nlohmann_json::nlohmann_json)
