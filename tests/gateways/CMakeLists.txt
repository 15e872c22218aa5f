list(APPEND CMAKE_PROGRAM_PATH /usr/sbin)
tilegate_part(GATEWAY_TESTS "the tests of forward auth and of `init --host`"
              PARTS APACHE CLI ENVOY NGINX REDIS PROGRAMS apache2 caddy nginx redis-server setsid)
if(NOT TILEGATE_BUILDS_GATEWAY_TESTS)
  return()
endif()

# Debian has no Traefik, so the script `traefik` runs the same tests behind that.
tilegate_python_tests(Gateways ENVIRONMENT
  APACHE_PROGRAM=${TILEGATE_PROGRAM_apache2}
  CADDY_PROGRAM=${TILEGATE_PROGRAM_caddy}
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx}
  REDIS_SERVER=${TILEGATE_PROGRAM_redis-server}
  TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>
  TILEGATE_RLS=$<TARGET_FILE:tilegate-rls>)
