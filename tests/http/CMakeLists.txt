tilegate_test(http_test SOURCES routes_test.cpp)
