set(examples ${PROJECT_SOURCE_DIR}/examples)
set(templates starter_policy.yaml init/apache.conf init/nginx.conf ${examples}/caddy/Caddyfile
              ${examples}/traefik/routes.yaml ${examples}/traefik/traefik.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates} simulate/report.css)
foreach(template IN LISTS templates)
  cmake_path(GET template STEM variable)
  file(READ ${template} ${variable})
endforeach()
configure_file(init/templates.hpp.in generated/cli/init/templates.hpp @ONLY)
file(READ simulate/report.css report_style)
configure_file(simulate/report_style.hpp.in generated/cli/report_style.hpp @ONLY)

add_executable(tilegate_cli
  adjust.cpp calibrate.cpp check.cpp doctor.cpp explain.cpp key.cpp main.cpp
  open_policy.cpp price.cpp progress.cpp replay.cpp reported_traffic.cpp table.cpp
  usage.cpp simulate/expectation.cpp simulate/load_option.cpp simulate/plots.cpp
  simulate/report.cpp simulate/simulate.cpp simulate/tables.cpp history.cpp
  init/capabilities.cpp init/host_setup.cpp init/init.cpp init/site_policy.cpp)
set_target_properties(tilegate_cli PROPERTIES OUTPUT_NAME tilegate)
target_include_directories(tilegate_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(tilegate_cli PRIVATE TILEGATE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilegate_cli PRIVATE
  tilegate_admin tilegate_analysis CLI11::CLI11 $<TARGET_NAME_IF_EXISTS:tilegate::redis>)
target_link_libraries(tilegate_cli PRIVATE pugixml::pugixml)
# The adapter is defined later, if at all.
target_link_libraries(tilegate_cli PRIVATE $<TARGET_NAME_IF_EXISTS:tilegate_gdal>)
target_compile_definitions(tilegate_cli PRIVATE
  $<$<TARGET_EXISTS:tilegate_gdal>:TILEGATE_WITH_GDAL>)
tilegate_strict(tilegate_cli)
install(TARGETS tilegate_cli)
