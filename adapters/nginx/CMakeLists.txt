list(APPEND CMAKE_INCLUDE_PATH /usr/share/nginx/src)  # Debian's nginx-dev
tilegate_part(NGINX "the nginx module" TOP_LEVEL_ONLY PARTS LIBRARY
              HEADERS src/core/nginx.h PROGRAMS bash)
if(NOT TILEGATE_BUILDS_NGINX)
  return()
endif()

# nginx's own configure writes the headers that fix the layout of its structs. It takes seconds, so
# it runs once for each version and set of flags.
set(source ${TILEGATE_HEADER_src/core/nginx.h})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  ${source}/src/core/nginx.h ${source}/conf_flags)
file(READ ${source}/src/core/nginx.h version)
file(READ ${source}/conf_flags flags)
string(MD5 digest "${version}${flags}")
set(tree ${CMAKE_CURRENT_BINARY_DIR}/nginx-${digest})
if(NOT EXISTS ${tree}/configured)
  file(COPY ${source}/ DESTINATION ${tree})
  execute_process(
    COMMAND ${TILEGATE_PROGRAM_bash} -c
            [[source conf_flags && sh configure "${NGX_CONF_FLAGS[@]}" --with-cc="$0"]]
            ${CMAKE_C_COMPILER}
    WORKING_DIRECTORY ${tree} OUTPUT_VARIABLE output ERROR_VARIABLE output RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "nginx's configure failed:\n${output}")
  endif()
  file(TOUCH ${tree}/configured)
endif()

add_library(ngx_http_tilegate_module MODULE
  admit.cpp async_task.cpp cache_lookup.cpp directives.cpp headers.cpp lifecycle.cpp metrics.cpp module.cpp
  preflight.cpp request.cpp settle.cpp slots.cpp variables.cpp)
set_target_properties(ngx_http_tilegate_module PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set(folders objs src/core src/event src/event/modules src/event/quic src/http src/http/modules
            src/http/v2 src/http/v3 src/os/unix)
list(TRANSFORM folders PREPEND ${tree}/)
target_include_directories(ngx_http_tilegate_module SYSTEM PRIVATE ${folders})
target_link_options(ngx_http_tilegate_module PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
tilegate_host(ngx_http_tilegate_module)

install(TARGETS ngx_http_tilegate_module DESTINATION lib/nginx/modules)
