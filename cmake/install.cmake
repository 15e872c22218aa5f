include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tilegate)
get_property(linked_packages GLOBAL PROPERTY tilegate_linked_packages)
get_property(linked_modules GLOBAL PROPERTY tilegate_linked_modules)
configure_file(cmake/tilegate-config.cmake.in tilegate-config.cmake @ONLY)
write_basic_package_version_file(tilegate-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(DIRECTORY include/tilegate TYPE INCLUDE COMPONENT development)
install(FILES LICENSE TYPE DOC)
install(EXPORT tilegate NAMESPACE tilegate:: FILE tilegate-targets.cmake DESTINATION ${package_dir}
        COMPONENT development)
install(FILES cmake/core_dependencies.cmake ${PROJECT_BINARY_DIR}/tilegate-config.cmake
              ${PROJECT_BINARY_DIR}/tilegate-config-version.cmake
        DESTINATION ${package_dir} COMPONENT development)
