# `cpack` makes one Debian package of all that was built.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tilegate authors" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION
    "Prices each map request, and charges it to a token bucket and a calendar quota.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE gzip)
set(CPACK_DEBIAN_PACKAGE_SECTION web)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
# What a C++ program needs to link the libraries. The programs and the C interface do without.
set(needs pkgconf libabsl-dev libfmt-dev libxxhash-dev libyaml-cpp-dev libpugixml-dev
          nlohmann-json3-dev libssl-dev libhiredis-dev prometheus-cpp-dev)
list(JOIN needs ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

# Debian asks this of a package with a shared library.
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)

include(CPack)
