add_library(tilegate_analysis STATIC
  calibrate/calibration.cpp calibrate/fit.cpp calibrate/location_fit.cpp calibrate/observations.cpp
  calibrate/samples.cpp calibrate/time_model.cpp
  simulate/advice.cpp simulate/callers.cpp simulate/load_channel.cpp simulate/loads.cpp
  simulate/simulated_server.cpp simulate/simulation.cpp simulate/tally.cpp
  traffic/access_log.cpp traffic/json_log.cpp traffic/lines.cpp traffic/log_entry.cpp
  traffic/log_format.cpp traffic/trace.cpp traffic/traffic.cpp traffic/w3c_log.cpp)
target_link_libraries(tilegate_analysis PUBLIC tilegate_admin PRIVATE ZLIB::ZLIB)
tilegate_strict(tilegate_analysis)
