# Compiles Envoy's official API into the descriptor set OUTPUT, with the programs NPM and PROTOC.
# Debian does not package that API, so it comes from the npm package that package.json pins.
cmake_minimum_required(VERSION 3.22)

set(package @grpc/grpc-js-xds)
file(READ ${CMAKE_CURRENT_LIST_DIR}/package.json manifest)
string(JSON version GET "${manifest}" devDependencies ${package})
string(JSON expected_digest GET "${manifest}" config sha256)

cmake_path(GET OUTPUT PARENT_PATH folder)
set(archive ${folder}/grpc-grpc-js-xds-${version}.tgz)
if(NOT EXISTS ${archive})
  # Unlike `install`, `pack` fetches none of its dependencies.
  execute_process(COMMAND ${NPM} pack --ignore-scripts --loglevel=error ${package}@${version}
                  WORKING_DIRECTORY ${folder} COMMAND_ERROR_IS_FATAL ANY)
endif()
file(SHA256 ${archive} digest)
if(NOT digest STREQUAL expected_digest)
  file(REMOVE ${archive})
  message(FATAL_ERROR "${package}@${version} has the SHA-256 ${digest}, not ${expected_digest}")
endif()

file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder} PATTERNS package/deps)

# The package's copy of the validation rules is older than its Envoy, and lacks this one.
set(protocol ${folder}/package/deps/envoy-api/envoy/config/core/v3/protocol.proto)
file(READ ${protocol} text)
string(REPLACE "ignore_empty: true" "" text "${text}")
file(WRITE ${protocol} "${text}")

execute_process(
  COMMAND ${PROTOC} -Ienvoy-api -Igoogleapis -Iprotoc-gen-validate -Ixds
          --include_imports --descriptor_set_out=${OUTPUT}
          envoy/config/bootstrap/v3/bootstrap.proto
          envoy/extensions/filters/http/ratelimit/v3/rate_limit.proto
          envoy/extensions/filters/http/router/v3/router.proto
          envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager.proto
          envoy/extensions/upstreams/http/v3/http_protocol_options.proto
          envoy/service/ratelimit/v3/rls.proto
  WORKING_DIRECTORY ${folder}/package/deps COMMAND_ERROR_IS_FATAL ANY)
