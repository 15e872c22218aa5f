tilegate_part(DECORATOR_TESTS "the tests of fail modes and leases" PARTS REDIS PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_DECORATOR_TESTS)
  return()
endif()

find_package(pugixml REQUIRED)

tilegate_test(remote_test LIBRARIES tilegate::redis PkgConfig::tilegate_hiredis pugixml::pugixml
  SOURCES balance_test.cpp conformance_test.cpp fail_modes_test.cpp guarantees_test.cpp
          journal_test.cpp leases_test.cpp outage_test.cpp refusal_cache_test.cpp
          ../http/allocations.cpp)
target_compile_definitions(remote_test PRIVATE TILEGATE_SOURCE="${PROJECT_SOURCE_DIR}")
