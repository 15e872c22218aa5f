if(NOT TILEGATE_BUILDS_CLI OR NOT TILEGATE_BUILDS_REDIS)
  return()
endif()
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)

# The programs' parsers are in no library.
set(parsers cli/init/capabilities.cpp cli/init/site_policy.cpp cli/simulate/expectation.cpp
            cli/simulate/load_option.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(targets address.cpp admin.cpp budget.cpp client.cpp log.cpp policy.cpp request.cpp state.cpp
            store_file.cpp ${parsers})
set(libraries tilegate::redis tilegate_analysis tilegate_editing nlohmann_json::nlohmann_json
              pugixml::pugixml $<TARGET_NAME_IF_EXISTS:tilegate::prometheus>)
if(TILEGATE_BUILDS_CONSOLE)
  list(APPEND targets console.cpp)
  list(APPEND libraries tilegate_console_api)
  add_compile_definitions(TILEGATE_WITH_CONSOLE)
else()
  list(APPEND targets ${PROJECT_SOURCE_DIR}/src/console/token_file.cpp)
endif()
if(TILEGATE_BUILDS_ENVOY)
  list(APPEND targets gateway.cpp ${PROJECT_SOURCE_DIR}/adapters/envoy/forward_auth.cpp
                      ${PROJECT_SOURCE_DIR}/adapters/envoy/translation.cpp)
  list(APPEND libraries tilegate::beast tilegate_rls_protocol)
  add_compile_definitions(TILEGATE_WITH_GATEWAY)
endif()
if(TILEGATE_BUILDS_MAPSERVER)
  list(APPEND targets cgi.cpp)  # Last in its unit, since MapServer's headers define many macros.
  list(APPEND libraries tilegate::mapserver)
  add_compile_definitions(TILEGATE_WITH_CGI)
endif()
include_directories(${PROJECT_BINARY_DIR}/src/cli/generated ${PROJECT_SOURCE_DIR}/adapters)
add_compile_definitions($<$<BOOL:${TILEGATE_BUILDS_LIBYAML}>:TILEGATE_WITH_LIBYAML>)

# tests/fuzz/run sets this. The program then searches for inputs, in place of trying the known ones.
if(TILEGATE_LIBFUZZER)
  add_executable(tilegate-fuzzer fuzzer.cpp ${targets})
  target_include_directories(tilegate-fuzzer PRIVATE ..)
  target_compile_definitions(tilegate-fuzzer PRIVATE TILEGATE_LIBFUZZER
    TILEGATE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  target_link_libraries(tilegate-fuzzer PRIVATE ${libraries})
  target_link_options(tilegate-fuzzer PRIVATE -fsanitize=fuzzer)
  tilegate_strict(tilegate-fuzzer)
else()
  tilegate_test(fuzz_test SOURCES corpus_test.cpp fuzzer.cpp ${targets} LIBRARIES ${libraries})
endif()
