tilegate_part(SERVER_TESTS "the tile server's tests" PARTS CLI REDIS TILE_SERVER
              PROGRAMS chromedriver chromium curl gdal_translate jq redis-server)
if(NOT TILEGATE_BUILDS_SERVER_TESTS)
  return()
endif()

tilegate_python_tests(TileServer ENVIRONMENT
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_TILE_SERVER=$<TARGET_FILE:tilegate-tile-server>)
