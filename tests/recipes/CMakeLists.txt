if(NOT TILEGATE_BUILDS_NGINX_TESTS)
  return()
endif()

# The script `run` has the recipes that need a real server.
tilegate_python_tests(Recipes ENVIRONMENT
  NGINX_PROGRAM=${TILEGATE_PROGRAM_nginx} TILEGATE_CLI=$<TARGET_FILE:tilegate_cli>)
