find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)

tilegate_test(http_test
  SOURCES allocation_test.cpp allocations.cpp bounded_work_test.cpp cors_test.cpp filter_test.cpp
          fixture.cpp identity_test.cpp key_places_test.cpp keys_test.cpp plans_test.cpp
          prices_test.cpp reading_test.cpp refusal_test.cpp routes_test.cpp stacked_limits_test.cpp
  LIBRARIES tilegate::tilegate nlohmann_json::nlohmann_json pugixml::pugixml)
