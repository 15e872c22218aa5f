# Sets Leaflet_DIR to the folder that holds leaflet.js and leaflet.css.
find_path(Leaflet_DIR leaflet.js PATHS ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH}
          PATH_SUFFIXES share/javascript/leaflet lib/node_modules/leaflet/dist NO_DEFAULT_PATH)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Leaflet REQUIRED_VARS Leaflet_DIR)
