tilegate_test(core_test LIBRARIES rapidcheck
  SOURCES address_test.cpp calendar_test.cpp clock_test.cpp colliding_names_test.cpp finish_test.cpp
          gate_test.cpp
          headers_test.cpp identity_test.cpp naive_model_test.cpp policy_test.cpp settle_test.cpp
          plain_tile_test.cpp short_text_test.cpp)
