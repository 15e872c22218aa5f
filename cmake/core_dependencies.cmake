# What tilegate::core links. The installed package reads this file too.
find_package(Threads REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(tilegate_xxhash REQUIRED QUIET IMPORTED_TARGET GLOBAL libxxhash)
