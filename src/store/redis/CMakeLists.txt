tilegate_part(REDIS "the Redis stores" PACKAGES OpenSSL MODULES hiredis HEADERS asio.hpp)
if(NOT TILEGATE_BUILDS_REDIS)
  return()
endif()

file(READ charge.lua script)
file(READ any_request.lua any_request)
string(REPLACE "-- include any_request.lua\n" "${any_request}" script "${script}")
string(SHA1 script_sha1 "${script}")
file(READ history.lua history_script)
string(SHA1 history_script_sha1 "${history_script}")
configure_file(script.hpp.in generated/store/redis/script.hpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS charge.lua any_request.lua history.lua)

add_library(tilegate_redis STATIC
  client.cpp connection.cpp diagnosis.cpp layout.cpp link.cpp locator.cpp network.cpp operation.cpp
  options.cpp private_sockets.cpp protocol.cpp redis_store.cpp reports.cpp request.cpp router.cpp
  scan.cpp session.cpp topology.cpp history.cpp)
target_include_directories(tilegate_redis PRIVATE ../.. ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(tilegate_redis SYSTEM PRIVATE ${TILEGATE_HEADER_asio.hpp})
# Asio is all inline functions. In a namespace of its own, it cannot meet a host's other version.
target_compile_definitions(tilegate_redis PRIVATE asio=tilegate_asio)
target_link_libraries(tilegate_redis
  PUBLIC tilegate::tilegate
  PRIVATE PkgConfig::tilegate_hiredis OpenSSL::SSL)
# open_store refers to this function weakly, which alone takes nothing out of a static library.
target_link_options(tilegate_redis INTERFACE LINKER:--undefined=tilegate_open_redis)
tilegate_strict(tilegate_redis)
tilegate_export(tilegate_redis redis MODULES hiredis)
