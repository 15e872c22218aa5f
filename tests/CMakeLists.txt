include(GoogleTest)

# tilegate_test(name SOURCES ... [LIBRARIES ...] [OPTIMIZED] [TOGETHER pattern])
#
# A GoogleTest program. Tests compile three times as fast without optimisation, so only those that
# make millions of decisions ask for it. Each case runs in a process of its own, but for those that
# match TOGETHER, which share one and so the servers that it starts.
function(tilegate_test name)
  cmake_parse_arguments(test "OPTIMIZED" "TOGETHER" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${name} PRIVATE TILEGATE_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  target_link_libraries(${name} PRIVATE tilegate::core GTest::gmock_main ${test_LIBRARIES})
  tilegate_strict(${name})
  if(NOT test_OPTIMIZED)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  if(test_TOGETHER)
    add_test(NAME ${name}.together COMMAND ${name} --gtest_filter=${test_TOGETHER})
    set_tests_properties(${name}.together PROPERTIES TIMEOUT 300 LABELS ${name}
                         FAIL_REGULAR_EXPRESSION "Running 0 tests")
  endif()
  gtest_discover_tests(${name} TEST_FILTER "*-${test_TOGETHER}" DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 120 LABELS ${name})
endfunction()

# tilegate_python_tests(Prefix ENVIRONMENT NAME=value ... [FIXTURES ...] [TIMEOUT seconds])
#
# Each test_<name>.py of the folder, as the test Prefix.<name> with the label `programs`.
# A file fails if it holds no test or skips one.
function(tilegate_python_tests prefix)
  cmake_parse_arguments(test "" "TIMEOUT" "ENVIRONMENT;FIXTURES" ${ARGN})
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 600)
  endif()
  # The system's own Python is the one that has its packages of GDAL, gRPC and Selenium.
  find_program(TILEGATE_PYTHON python3 HINTS /usr/bin REQUIRED)
  list(APPEND test_ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests PYTHONDONTWRITEBYTECODE=1)
  file(GLOB suites CONFIGURE_DEPENDS test_*.py)
  if(NOT suites)
    message(FATAL_ERROR "${CMAKE_CURRENT_SOURCE_DIR} holds no test_*.py")
  endif()
  foreach(suite IN LISTS suites)
    cmake_path(GET suite STEM name)
    string(REPLACE test_ ${prefix}. name ${name})
    cmake_path(GET suite FILENAME file)
    add_test(NAME ${name} COMMAND ${TILEGATE_PYTHON} -m unittest discover --verbose
                                  --start-directory ${CMAKE_CURRENT_SOURCE_DIR} --pattern ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}" LABELS programs
                         FIXTURES_REQUIRED "${test_FIXTURES}" TIMEOUT ${test_TIMEOUT}
                         FAIL_REGULAR_EXPRESSION "\nRan 0 tests;\nOK \\(")
  endforeach()
endfunction()

file(GLOB suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
