# shellcheck shell=bash
# What the other scripts share. Everything here prints to standard error.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)

build_packages=(
  ccache cmake g++ ninja-build
  libabsl-dev libbenchmark-dev libboost-dev libcli11-dev libeigen3-dev libfmt-dev libhwy-dev
  nlohmann-json3-dev
)
# shellcheck disable=SC2034  # Used by the scripts that source this.
test_packages=(
  libbenchmark-tools libgmock-dev libgtest-dev librapidcheck-dev openmpi-bin patchelf
  procps
  python3-jsonschema python3-numpy python3-pytest python3-scipy
)

say() { echo "xla-dev: $*" >&2; }

die() {
  say "$@"
  exit 2
}

# Installs whichever of the named Debian packages are missing. Elsewhere, CMake names what is.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package installed missing=() sudo=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One unreachable source fails the update, and the others may still have all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install them. As root, run: apt-get install ${missing[*]}"
}

# build PRESET TARGET [CMAKE_OPTION...]: brings a target up to date, in silence if it already is.
build() {
  local preset=$1 target=$2 folder=$root/build
  shift 2
  [[ $preset == release ]] || folder+=-$preset
  install_packages "${build_packages[@]}"
  [[ -z ${XLA_DEV_WERROR:-} ]] || set -- "$@" "-DXLA_DEV_WERROR=$XLA_DEV_WERROR"
  mkdir -p "$folder" || die "cannot create $folder"
  (
    flock 9
    cd "$root" || exit
    if (($#)) || [[ ! -f $folder/build.ninja ]]; then
      cmake --preset "$preset" --log-level=NOTICE "$@" >/dev/null || exit
    fi
    [[ $(ninja -C "$folder" -n "$target") == *"no work to do"* ]] && exit
    say "building in $folder"
    ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$target"
  ) 9>"$folder/.lock" </dev/null >&2 || die "the build failed"
}

# build_for_tests TARGET...: as `build release`, for targets that exist only beside the tests.
build_for_tests() {
  local target
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  for target in "$@"; do build release "$target" -DXLA_DEV_TESTS=ON; done
}
