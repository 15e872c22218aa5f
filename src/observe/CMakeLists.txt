target_sources(tilegate_library PRIVATE
  audit_folder.cpp audit_log.cpp audit_queue.cpp audit_record.cpp audit_summary.cpp
  audit_writer.cpp metrics.cpp metrics_table.cpp process_activity.cpp request_json.cpp
  consumer_counters.cpp history_buffer.cpp layer_split.cpp usage_history.cpp)
target_link_libraries(tilegate_library PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(prometheus)
