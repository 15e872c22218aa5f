target_sources(tilegate_library PRIVATE
  parameters.cpp
  protocols.cpp)
add_subdirectory(readers)
