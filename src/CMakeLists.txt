set(library_packages yaml-cpp pugixml nlohmann_json OpenSSL)
tilegate_part(LIBRARY "policy files and the HTTP filter" PACKAGES ${library_packages})
if(NOT TILEGATE_BUILDS_LIBRARY)
  return()
endif()

# Each folder adds its own sources and what they link.
add_library(tilegate_library STATIC)
# `-ltilegate` is the C interface.
set_target_properties(tilegate_library PROPERTIES OUTPUT_NAME tilegate_cxx)
target_include_directories(tilegate_library PRIVATE .)
target_link_libraries(tilegate_library PUBLIC tilegate::core)
tilegate_strict(tilegate_library)
# GCC would store the halves of a string view and load them as one, which stalls the processor.
target_compile_options(tilegate_library PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
tilegate_export(tilegate_library tilegate PACKAGES ${library_packages})

add_subdirectory(host)
add_subdirectory(http)
add_subdirectory(observe)
add_subdirectory(policy)
add_subdirectory(pool)
add_subdirectory(protocols)
add_subdirectory(store)

tilegate_part(CLI "the tilegate program" TOP_LEVEL_ONLY PARTS LIBRARY PACKAGES CLI11 ZLIB)
if(TILEGATE_BUILDS_CLI)
  add_subdirectory(admin)
  add_subdirectory(admin/editing)
  add_subdirectory(analysis)
  add_subdirectory(cli)
endif()
add_subdirectory(console)
