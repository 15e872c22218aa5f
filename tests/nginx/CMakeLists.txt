list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(NGINX_TESTS "the nginx module's tests" PARTS CLI NGINX PROMETHEUS REDIS
              PROGRAMS curl fcgiwrap gdal_translate gdalinfo mapserv nginx nm ogr2ogr ogrinfo prlimit
                       redis-server)
if(NOT TILEGATE_BUILDS_NGINX_TESTS)
  return()
endif()

tilegate_python_tests(Nginx ENVIRONMENT
  FCGIWRAP=${TILEGATE_PROGRAM_fcgiwrap}
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  NGINX_MODULE=$<TARGET_FILE:ngx_http_tilegate_module>
  STOCK_MAPSERV=${TILEGATE_PROGRAM_mapserv}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server})
