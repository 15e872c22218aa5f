tilegate_test(store_test OPTIMIZED LIBRARIES tilegate::tilegate
  SOURCES conformance_test.cpp file_crash_test.cpp file_store_test.cpp memory_store_test.cpp
          open_store_test.cpp)
