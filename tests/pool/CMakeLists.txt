tilegate_part(POOL_TESTS "the tests of waiting and pools" PARTS REDIS)
if(NOT TILEGATE_BUILDS_POOL_TESTS)
  return()
endif()

tilegate_test(pool_test LIBRARIES tilegate::redis PkgConfig::tilegate_hiredis
  SOURCES fairness_test.cpp filter_test.cpp processes_test.cpp scheduler_test.cpp slots_test.cpp
          waiting_test.cpp)
