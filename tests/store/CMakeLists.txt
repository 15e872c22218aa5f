tilegate_test(store_test LIBRARIES tilegate::tilegate
  SOURCES conformance_test.cpp)
