target_sources(tilegate_library PRIVATE
  background_task.cpp descriptor.cpp open_store.cpp process.cpp store_url.cpp
  file/file_store.cpp file/maintenance.cpp file/mapped_table.cpp file/options.cpp
  file/process_guard.cpp file/table_file.cpp
  history/file_history.cpp history/log_lines.cpp history/row_text.cpp)

add_subdirectory(remote)
add_subdirectory(redis)
