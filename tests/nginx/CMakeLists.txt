tilegate_part(NGINX_TESTS "the nginx module's tests" PARTS NGINX PROMETHEUS REDIS
              PROGRAMS curl nginx nm redis-server)
if(NOT TILEGATE_BUILDS_NGINX_TESTS)
  return()
endif()

tilegate_python_tests(Nginx ENVIRONMENT
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  NGINX_MODULE=$<TARGET_FILE:ngx_http_tilegate_module>
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server})
