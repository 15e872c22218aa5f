add_library(tilegate_admin STATIC
  adjust.cpp audit_search.cpp describe.cpp doctor.cpp input.cpp live_store.cpp lookup.cpp
  replay.cpp text.cpp usage.cpp usage_format.cpp
  history.cpp recorded_policy.cpp refusal_summary.cpp)
target_include_directories(tilegate_admin PUBLIC ..)
target_link_libraries(tilegate_admin PUBLIC tilegate::tilegate nlohmann_json::nlohmann_json)
tilegate_strict(tilegate_admin)
