find_package(nlohmann_json REQUIRED)
tilegate_test(policy_file_test LIBRARIES tilegate::tilegate nlohmann_json::nlohmann_json
  SOURCES advice_test.cpp errors_test.cpp examples_test.cpp files_test.cpp restrictions_test.cpp
          spellings_test.cpp waiting_test.cpp location_test.cpp)
if(TILEGATE_BUILDS_LIBYAML)
  target_sources(policy_file_test PRIVATE parsers_test.cpp)
endif()
