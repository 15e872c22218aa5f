# Builds as part of tilegate, and by itself against an installed one.
cmake_minimum_required(VERSION 3.22)
project(tilegate_minimal CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(tilegate REQUIRED)
endif()

add_executable(tilegate-minimal main.cpp)
target_link_libraries(tilegate-minimal PRIVATE tilegate::core)
