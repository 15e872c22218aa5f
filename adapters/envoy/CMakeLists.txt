tilegate_part(ENVOY "the rate limit service for Envoy, Traefik and Caddy" TOP_LEVEL_ONLY
              PARTS BEAST LIBRARY PACKAGES CLI11
              MODULES cpp-httplib grpc++ protobuf PROGRAMS grpc_cpp_plugin protoc)
if(NOT TILEGATE_BUILDS_ENVOY)
  return()
endif()

# Generated while configuring, so that clang-tidy and editors find the headers in an unbuilt tree.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(inputs ${CMAKE_CURRENT_SOURCE_DIR}/rate_limit.proto ${TILEGATE_PROGRAM_protoc}
           ${TILEGATE_PROGRAM_grpc_cpp_plugin})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})
file(MAKE_DIRECTORY ${generated}/fresh)
execute_process(
  COMMAND ${TILEGATE_PROGRAM_protoc} --cpp_out=${generated}/fresh --grpc_out=${generated}/fresh
          --plugin=protoc-gen-grpc=${TILEGATE_PROGRAM_grpc_cpp_plugin} rate_limit.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
foreach(ending pb.h pb.cc grpc.pb.h grpc.pb.cc)
  file(COPY_FILE ${generated}/fresh/rate_limit.${ending} ${generated}/rate_limit.${ending}
       ONLY_IF_DIFFERENT)
endforeach()

add_library(tilegate_rls_protocol STATIC
  ${generated}/rate_limit.pb.cc ${generated}/rate_limit.grpc.pb.cc)
target_include_directories(tilegate_rls_protocol SYSTEM PUBLIC ${generated})
target_link_libraries(tilegate_rls_protocol PUBLIC
  PkgConfig::tilegate_grpc++ PkgConfig::tilegate_protobuf)
set_target_properties(tilegate_rls_protocol PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(tilegate-rls
  forward_auth.cpp forward_auth_server.cpp main.cpp metrics_server.cpp server.cpp translation.cpp)
target_link_libraries(tilegate-rls PRIVATE tilegate::beast tilegate_rls_protocol CLI11::CLI11
  PkgConfig::tilegate_cpp-httplib)
tilegate_host(tilegate-rls)

install(TARGETS tilegate-rls)
foreach(gateway IN ITEMS caddy envoy traefik)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/${gateway}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/tilegate)
endforeach()
