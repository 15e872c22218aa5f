tilegate_part(CONSOLE "the console" TOP_LEVEL_ONLY PARTS CLI MODULES cpp-httplib PROGRAMS npm)
if(NOT TILEGATE_BUILDS_CONSOLE)
  return()
endif()

# The page is built from a copy, so that its packages stay out of the source tree.
set(page ${CMAKE_CURRENT_BINARY_DIR}/page)
set(manifests ${CMAKE_CURRENT_SOURCE_DIR}/page/package.json
              ${CMAKE_CURRENT_SOURCE_DIR}/page/package-lock.json)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/src/*)
file(MAKE_DIRECTORY ${page})
add_custom_command(OUTPUT ${page}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${TILEGATE_PROGRAM_npm} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS ${manifests} WORKING_DIRECTORY ${page} VERBATIM
  COMMENT "Installing the libraries of the console's page")
add_custom_command(OUTPUT ${page}/dist/page.js ${page}/dist/page.css
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/page/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/page/tsconfig.json
          ${CMAKE_CURRENT_SOURCE_DIR}/page/biome.json .
  COMMAND ${TILEGATE_PROGRAM_npm} run --silent build
  DEPENDS ${page}/node_modules/.package-lock.json ${page_sources} page/tsconfig.json page/biome.json
  WORKING_DIRECTORY ${page} VERBATIM COMMENT "Bundling the console's page")

# Apart from the program, so that the fuzzer can call it.
add_library(tilegate_console_api STATIC
  access.cpp assets.cpp message.cpp router.cpp site.cpp throttle.cpp token_file.cpp api/account.cpp
  api/details.cpp api/entries.cpp api/keys.cpp api/refusals.cpp api/saving.cpp api/usage.cpp
  api/versions.cpp)
file(GLOB embedded openapi.yaml page/*.html)
set_source_files_properties(assets.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  OBJECT_DEPENDS "${embedded};${page}/dist/page.js;${page}/dist/page.css"
  COMPILE_DEFINITIONS
  "TILEGATE_CONSOLE_SOURCES=\"${CMAKE_CURRENT_SOURCE_DIR}\";TILEGATE_CONSOLE_BUNDLE=\"${page}/dist\"")
target_link_libraries(tilegate_console_api PUBLIC tilegate_editing)
add_executable(tilegate-console listener.cpp main.cpp)
target_link_libraries(tilegate-console PRIVATE tilegate_console_api CLI11::CLI11
  PkgConfig::tilegate_cpp-httplib $<TARGET_NAME_IF_EXISTS:tilegate::redis>)
foreach(target IN ITEMS tilegate_console_api tilegate-console)
  tilegate_strict(${target})
  # It waits for people and disks, and this halves the time to compile it.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
install(TARGETS tilegate-console)
