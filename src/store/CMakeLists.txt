target_sources(tilegate_library PRIVATE file_store.cpp)
