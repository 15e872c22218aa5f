tilegate_part(HISTORY_TESTS "the tests of the usage history" PARTS CLI REDIS PROGRAMS redis-server)
if(NOT TILEGATE_BUILDS_HISTORY_TESTS)
  return()
endif()

tilegate_test(history_test SOURCES faults_test.cpp look_back_test.cpp plans_test.cpp rows_test.cpp
              LIBRARIES tilegate_admin tilegate::redis PkgConfig::tilegate_hiredis)
