# `cpack` makes a Debian package of each component that was built.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tilegate authors" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE gzip)
set(CPACK_DEBIAN_PACKAGE_SECTION web)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(debian ${PROJECT_SOURCE_DIR}/cmake/debian)

# debian_package(component name description [DEPENDS ...] [RECOMMENDS ...] [REPLACES ...])
#
# Its maintainer scripts and other control files are those in debian/<component>/.
function(debian_package component name description)
  cmake_parse_arguments(package "" "" "DEPENDS;RECOMMENDS;REPLACES" ${ARGN})
  string(TOUPPER ${component} key)
  set(CPACK_DEBIAN_${key}_PACKAGE_NAME ${name} PARENT_SCOPE)
  set(CPACK_DEBIAN_${key}_DESCRIPTION ${description} PARENT_SCOPE)
  list(APPEND package_DEPENDS tzdata)
  foreach(field DEPENDS RECOMMENDS REPLACES)
    list(JOIN package_${field} ", " value)
    set(CPACK_DEBIAN_${key}_PACKAGE_${field} "${value}" PARENT_SCOPE)
  endforeach()
  file(GLOB control_files CONFIGURE_DEPENDS ${debian}/${component}/*)
  set(CPACK_DEBIAN_${key}_PACKAGE_CONTROL_EXTRA ${control_files} PARENT_SCOPE)
  debian_file(${component} ${PROJECT_SOURCE_DIR}/LICENSE share/doc/${name} RENAME copyright)
endfunction()

# A file that only the package has. `cmake --install` leaves it out.
function(debian_file component file folder)
  install(FILES ${file} DESTINATION ${folder} COMPONENT ${component} EXCLUDE_FROM_ALL ${ARGN})
endfunction()

set(single_package "tilegate (<= 0.1.0)")  # That release had all the files in one package.

if(TILEGATE_BUILDS_C)
  debian_package(library libtilegate1 "The shared library with the C interface."
                 REPLACES ${single_package})
  set(shared_library "libtilegate1 (= ${PROJECT_VERSION})")
endif()

# What it recommends is needed to link the C++ libraries. The C interface does without.
debian_package(development libtilegate-dev "The headers and the static libraries."
  DEPENDS ${shared_library} REPLACES ${single_package}
  RECOMMENDS pkgconf libabsl-dev libfmt-dev libxxhash-dev libyaml-cpp-dev libyaml-dev
             libpugixml-dev nlohmann-json3-dev libssl-dev libhiredis-dev prometheus-cpp-dev)

debian_package(programs tilegate "The command line and the servers."
               DEPENDS adduser init-system-helpers)
if(TILEGATE_BUILDS_ENVOY)
  debian_file(programs ${debian}/tilegate-rls.service lib/systemd/system)
endif()

if(TILEGATE_BUILDS_CONSOLE)
  debian_package(console tilegate-console "The web console."
                 DEPENDS "tilegate (= ${PROJECT_VERSION})")
  debian_file(console ${debian}/tilegate-console.service lib/systemd/system)
endif()

if(TILEGATE_BUILDS_NGINX)
  # Debian's nginx provides a virtual package that names the layout of its structs.
  set(nginx_source ${TILEGATE_HEADER_src/core/nginx.h})
  if(EXISTS ${nginx_source}/debian/libnginx-mod.abisubstvars)
    file(STRINGS ${nginx_source}/debian/libnginx-mod.abisubstvars abi REGEX "^nginx:abi=")
    string(REPLACE "nginx:abi=" "" abi "${abi}")
  else()
    file(STRINGS ${nginx_source}/src/core/nginx.h abi REGEX "define NGINX_VERSION ")
    string(REGEX REPLACE ".*\"(.*)\"" "nginx (>= \\1);nginx (<< \\1.1)" abi "${abi}")
  endif()
  debian_package(nginx libnginx-mod-http-tilegate "The module for nginx."
                 DEPENDS ${abi} RECOMMENDS tilegate REPLACES ${single_package})
  debian_file(nginx ${debian}/mod-http-tilegate.conf share/nginx/modules-available)
endif()

if(TILEGATE_BUILDS_APACHE)
  file(STRINGS ${TILEGATE_HEADER_ap_mmn.h}/ap_mmn.h abi REGEX "define MODULE_MAGIC_NUMBER_MAJOR")
  string(REGEX MATCH "[0-9]+" abi "${abi}")
  debian_package(apache libapache2-mod-tilegate "The module for Apache."
                 DEPENDS apache2 apache2-api-${abi} RECOMMENDS tilegate)
  debian_file(apache ${debian}/tilegate.load /etc/apache2/mods-available)
endif()

include(CPack)
