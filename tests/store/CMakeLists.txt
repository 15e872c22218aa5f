find_package(nlohmann_json REQUIRED)
tilegate_test(store_test LIBRARIES tilegate::tilegate nlohmann_json::nlohmann_json
  SOURCES background_task_test.cpp conformance_test.cpp file_crash_test.cpp file_faults_test.cpp
          file_store_test.cpp fork_test.cpp open_store_test.cpp recorded_cases_test.cpp)
tilegate_test(file_capacity_test OPTIMIZED LIBRARIES tilegate::tilegate SOURCES file_capacity_test.cpp)
tilegate_test(memory_store_test OPTIMIZED SOURCES memory_store_test.cpp)
