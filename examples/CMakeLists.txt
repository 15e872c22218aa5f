add_subdirectory(minimal)
tilegate_strict(tilegate-minimal)
add_test(NAME examples.minimal COMMAND tilegate-minimal)
set_tests_properties(examples.minimal PROPERTIES PASS_REGULAR_EXPRESSION
  "zoom 18: 200.*Cost: 1\n.*zoom 3: 200.*Cost: 64\n.*zoom 3: 429.*Retry-After: [1-3]\n")
add_subdirectory(tile_server)
add_subdirectory(c)
add_subdirectory(httplib)
