tilegate_test(cost_tests SOURCES formulas_test.cpp layers_test.cpp region_test.cpp settings_test.cpp)
