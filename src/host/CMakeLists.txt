target_sources(tilegate_library PRIVATE
  filter.cpp lifecycle.cpp policy_file.cpp settings.cpp store_log.cpp)
