target_sources(tilegate_library PRIVATE
  background_task.cpp descriptor.cpp open_store.cpp process.cpp store_url.cpp
  file/file_store.cpp file/maintenance.cpp file/mapped_table.cpp file/options.cpp
  file/process_guard.cpp file/table_file.cpp)

add_subdirectory(remote)
add_subdirectory(redis)
