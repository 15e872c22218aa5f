tilegate_part(REDIS_TESTS "the tests of the Redis stores" PARTS REDIS PACKAGES nlohmann_json
              PROGRAMS redis-server openssl)
if(NOT TILEGATE_BUILDS_REDIS_TESTS)
  return()
endif()

tilegate_test(redis_test LIBRARIES tilegate::redis PkgConfig::tilegate_hiredis
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
  TOGETHER "*CounterStoreTest*:RedisClusterTest*:*TierCases*"
  SOURCES access_test.cpp agreement_test.cpp cluster_test.cpp conformance_test.cpp failover_test.cpp
          fast_path_test.cpp faults_test.cpp layout_test.cpp names.cpp process_test.cpp
          url_test.cpp)
