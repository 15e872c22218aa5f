target_sources(tilegate_library PRIVATE
  advice.cpp advice_channels.cpp advice_coverage.cpp advice_plans.cpp advice_pools.cpp
  advice_prices.cpp api_key.cpp document.cpp fields.cpp files.cpp key_words.cpp load.cpp
  read_allowance.cpp read_consumer.cpp read_policy.cpp read_rules.cpp
  read_settings.cpp read_waiting.cpp report.cpp restrictions.cpp tree_builder.cpp value.cpp
  write.cpp yaml_cpp_parser.cpp yaml_text.cpp)

# yaml-cpp's target has a namespace from version 0.8 on.
if(TARGET yaml-cpp::yaml-cpp)
  target_link_libraries(tilegate_library PRIVATE yaml-cpp::yaml-cpp)
else()
  target_link_libraries(tilegate_library PRIVATE yaml-cpp)
endif()
target_link_libraries(tilegate_library PRIVATE OpenSSL::Crypto)

tilegate_part(LIBYAML "the quicker reader of policy files" MODULES yaml-0.1)
if(TILEGATE_BUILDS_LIBYAML)
  target_sources(tilegate_library PRIVATE libyaml_parser.cpp)
  target_compile_definitions(tilegate_library PRIVATE TILEGATE_WITH_LIBYAML)
  target_link_libraries(tilegate_library PRIVATE PkgConfig::tilegate_yaml-0.1)
  set_property(GLOBAL APPEND PROPERTY tilegate_linked_modules yaml-0.1)
endif()
