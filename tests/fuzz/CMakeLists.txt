if(NOT TILEGATE_BUILDS_CLI)
  return()
endif()
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)

set(targets address.cpp budget.cpp client.cpp log.cpp policy.cpp request.cpp store_file.cpp)
set(libraries tilegate::tilegate tilegate_analysis nlohmann_json::nlohmann_json pugixml::pugixml)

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
