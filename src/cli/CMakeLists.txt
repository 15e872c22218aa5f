tilegate_part(CLI "the tilegate program" TOP_LEVEL_ONLY PARTS LIBRARY PACKAGES CLI11 ZLIB)
if(NOT TILEGATE_BUILDS_CLI)
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS starter_policy.yaml simulate/report.css)
file(READ starter_policy.yaml starter_policy)
configure_file(starter_policy.hpp.in generated/cli/starter_policy.hpp @ONLY)
file(READ simulate/report.css report_style)
configure_file(simulate/report_style.hpp.in generated/cli/report_style.hpp @ONLY)

# The readers of a log's lines, which the fuzzer links too.
add_library(tilegate_cli_lines STATIC
  console.cpp traffic/access_log.cpp traffic/log_format.cpp traffic/trace.cpp)
target_include_directories(tilegate_cli_lines PUBLIC ..)
target_link_libraries(tilegate_cli_lines PRIVATE tilegate::core nlohmann_json::nlohmann_json)
tilegate_strict(tilegate_cli_lines)

add_executable(tilegate_cli
  adjust.cpp audit_search.cpp check.cpp describe.cpp doctor.cpp explain.cpp init.cpp
  key.cpp live_store.cpp main.cpp open_policy.cpp price.cpp progress.cpp replay.cpp retrial.cpp
  table.cpp usage.cpp usage_report.cpp
  traffic/lines.cpp traffic/traffic.cpp
  calibrate/calibrate.cpp calibrate/calibration.cpp calibrate/fit.cpp calibrate/samples.cpp
  simulate/callers.cpp simulate/expectation.cpp simulate/load_channel.cpp simulate/load_spec.cpp
  simulate/loads.cpp simulate/plots.cpp simulate/report.cpp simulate/simulate.cpp
  simulate/summary.cpp simulate/tally.cpp)
set_target_properties(tilegate_cli PROPERTIES OUTPUT_NAME tilegate)
target_include_directories(tilegate_cli PRIVATE .. ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(tilegate_cli PRIVATE TILEGATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilegate_cli PRIVATE
  tilegate::tilegate tilegate_cli_lines CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB
  $<TARGET_NAME_IF_EXISTS:tilegate::redis>)
# The adapter is defined later, if at all.
target_link_libraries(tilegate_cli PRIVATE $<TARGET_NAME_IF_EXISTS:tilegate_gdal>)
target_compile_definitions(tilegate_cli PRIVATE
  $<$<TARGET_EXISTS:tilegate_gdal>:TILEGATE_WITH_GDAL>)
tilegate_strict(tilegate_cli)
install(TARGETS tilegate_cli)
