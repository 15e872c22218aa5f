# shellcheck shell=bash
# What the scripts that build share: Debian's packages, and the build in $build_folder.
# Source it from the project's root.

build_folder=build

# CMake reads these when it makes a build folder.
if command -v ccache > /dev/null; then
  export CMAKE_C_COMPILER_LAUNCHER=${CMAKE_C_COMPILER_LAUNCHER-ccache}
  export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}
fi

library_packages=(
  g++ cmake ninja-build pkgconf tzdata libabsl-dev libfmt-dev libxxhash-dev libyaml-cpp-dev
  libyaml-dev libpugixml-dev nlohmann-json3-dev libssl-dev libhiredis-dev libasio-dev libcli11-dev
  zlib1g-dev
)
server_packages=("${library_packages[@]}" libboost-dev libgdal-dev libjs-leaflet prometheus-cpp-dev)
# shellcheck disable=SC2034  # The scripts that source this use it.
test_packages=(
  "${server_packages[@]}" libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev redis-server
  openssl curl jq git file dpkg-dev gdal-bin python3 python3-gdal python3-selenium chromium
  chromium-driver fonts-dejavu-core prometheus libcpp-httplib-dev libmicrohttpd-dev nginx nginx-dev
  libgrpc++-dev protobuf-compiler-grpc libprotobuf-dev python3-grpcio python3-protobuf python3-yaml
  libmapserver-dev libfcgi-dev libxml2-dev cgi-mapserver fcgiwrap spawn-fcgi python3-owslib
  apache2-bin apache2-dev caddy python3-jsonschema
)
# shellcheck disable=SC2034
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
# shellcheck disable=SC2034  # For the builds on conda-forge's dependencies.
conda_packages=(
  gxx pkg-config libabseil fmt xxhash yaml-cpp yaml pugixml nlohmann_json openssl libhiredis asio cli11
  zlib gtest rapidcheck benchmark prometheus-cpp libboost-devel libgdal-core
)

# Installs those of the packages that are missing. Without apt, CMake names what it cannot find.
install_missing() {
  command -v apt-get > /dev/null || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2> /dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# Node.js often comes from elsewhere, and Debian's npm would then conflict with it.
install_console_packages() {
  install_missing libcpp-httplib-dev
  command -v npm > /dev/null || install_missing npm
}

# Configures the build with the options given. A target compiles as a few large units, since most of
# the time goes to the dependencies' headers.
configure() {
  local generator=()
  if [[ ! -e $build_folder/CMakeCache.txt ]] && command -v ninja > /dev/null; then generator=(-G Ninja); fi
  cmake -S . -B "$build_folder" "${generator[@]}" -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=20 "$@" >&2
}

# The same with clang, the sanitizers that the first argument lists, and the library's assertions.
configure_sanitized() {
  local flags="-fsanitize=$1 -fno-sanitize-recover=all -gline-tables-only -D_GLIBCXX_ASSERTIONS"
  configure -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_CXX_FLAGS_RELEASE="-O1 -DNDEBUG" \
    -DTILEGATE_WARNINGS_AS_ERRORS=ON "${@:2}"
}

previous_release=9a9196c

# Puts that release's sources in the folder given, unless they are there already.
unpack_previous_release() {
  [[ ! -d $1 ]] || return 0
  mkdir -p "$1"
  git archive "$previous_release" | tar -x -C "$1"
}

cores() { getconf _NPROCESSORS_ONLN; }

# Builds the targets given.
build() {
  cmake --build "$build_folder" --parallel "$(cores)" --target "$@" >&2
}

# Arguments go to CTest. The end of each failed test's output is repeated last, since a log is often
# cut to its last lines.
run_tests() {
  local status=0
  # Otherwise the tests' servers would charge the store that the user's shell names.
  unset TILEGATE_STORE TILEGATE_AUDIT TILEGATE_POLICY
  ctest --test-dir "$build_folder" --parallel "$(cores)" --output-on-failure --no-tests=error "$@" ||
    status=$?
  ((status == 0)) || awk '
    /^[0-9]+\/[0-9]+ Test: / { name = $3; count = 0 }
    /^<end of output>/ { last = count }
    /[[:alnum:]]/ { lines[++count] = $0 }
    /^Test (Failed|Fail Reason)/ {
      print "\n" name " ended with:"
      for (i = last > 20 ? last - 20 : 1; i <= last; i++) print lines[i]
    }' "$build_folder/Testing/Temporary/LastTest.log"
  return "$status"
}
