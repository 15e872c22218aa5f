add_library(tilegate_analysis STATIC
  calibrate/calibration.cpp calibrate/fit.cpp calibrate/samples.cpp
  simulate/callers.cpp simulate/load_channel.cpp simulate/loads.cpp simulate/simulation.cpp
  simulate/tally.cpp
  traffic/access_log.cpp traffic/lines.cpp traffic/log_format.cpp traffic/trace.cpp
  traffic/traffic.cpp)
target_link_libraries(tilegate_analysis PUBLIC tilegate_admin PRIVATE ZLIB::ZLIB)
tilegate_strict(tilegate_analysis)
