# shellcheck shell=bash
# What examples/run, tests/run and benchmarks/run share: Debian's packages, and the build in build/.
# Source it from the project's root.

library_packages=(
  g++ cmake ninja-build pkgconf tzdata libabsl-dev libfmt-dev libxxhash-dev libyaml-cpp-dev
  libpugixml-dev nlohmann-json3-dev libssl-dev libhiredis-dev libasio-dev libcli11-dev zlib1g-dev
)
# shellcheck disable=SC2034  # The scripts that source this use it.
server_packages=("${library_packages[@]}" libboost-dev libgdal-dev libjs-leaflet prometheus-cpp-dev)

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

# Configures build/ with the options given. A target compiles as a few large units, since most of
# the time goes to the dependencies' headers.
configure() {
  local generator=()
  if [[ ! -e build/CMakeCache.txt ]] && command -v ninja > /dev/null; then generator=(-G Ninja); fi
  cmake -S . -B build "${generator[@]}" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=20 "$@" >&2
}

cores() { getconf _NPROCESSORS_ONLN; }

# Builds the targets given.
build() {
  cmake --build build --parallel "$(cores)" --target "$@" >&2
}
