tilegate_part(MAPSERVER "the MapServer adapter" PARTS LIBRARY GDAL PACKAGES nlohmann_json
              MODULES libxml-2.0 proj HEADERS mapserver/mapserv-config.h)
if(NOT TILEGATE_BUILDS_MAPSERVER)
  return()
endif()

# MapServer's own CMake package names libraries that its Debian package does not bring.
find_library(TILEGATE_LIBMAPSERVER mapserver REQUIRED)

add_library(tilegate_mapserver STATIC
  apply_facts.cpp cgi_request.cpp gatekeeper.cpp map_filters.cpp mapfile.cpp mapfile_cache.cpp
  online_resource.cpp read_facts.cpp response.cpp)
target_include_directories(tilegate_mapserver
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tilegate_mapserver SYSTEM PUBLIC
  ${TILEGATE_HEADER_mapserver/mapserv-config.h}/mapserver)

# From 8.2, mapserv.h includes "../maptemplate.h" and the like, although all headers are installed in
# one folder. An empty folder on the include path, with headers above it that forward, finds them.
set(forwarding tilegate/mapserver/detail/forwarding)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${forwarding}/apps)
foreach(header IN ITEMS cgiutil.h maptemplate.h maptile.h)
  file(CONFIGURE OUTPUT ${forwarding}/${header} CONTENT "#include <${header}>\n")
endforeach()
target_include_directories(tilegate_mapserver SYSTEM PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/${forwarding}/apps>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/${forwarding}/apps>)

target_link_libraries(tilegate_mapserver
  PUBLIC tilegate::tilegate tilegate::gdal ${TILEGATE_LIBMAPSERVER} PkgConfig::tilegate_libxml-2.0
         PkgConfig::tilegate_proj
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
tilegate_strict(tilegate_mapserver)
tilegate_export(tilegate_mapserver mapserver MODULES libxml-2.0 proj)
install(DIRECTORY include/tilegate ${CMAKE_CURRENT_BINARY_DIR}/tilegate TYPE INCLUDE
        COMPONENT development)

tilegate_part(MAPSERV "tilegate-mapserv" TOP_LEVEL_ONLY PARTS MAPSERVER MODULES fcgi)
if(NOT TILEGATE_BUILDS_MAPSERV)
  return()
endif()

add_executable(tilegate-mapserv
  program/fastcgi.cpp program/log.cpp program/main.cpp program/service.cpp)
target_compile_definitions(tilegate-mapserv PRIVATE TILEGATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilegate-mapserv PRIVATE tilegate::mapserver PkgConfig::tilegate_fcgi)
tilegate_host(tilegate-mapserv)

install(TARGETS tilegate-mapserv)
