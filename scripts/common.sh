# shellcheck shell=bash
# What the other scripts share. Everything here prints to standard error.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
cache=${XDG_CACHE_HOME:-${HOME:-}/.cache}/xla-dev

build_packages=(
  ccache cmake g++ ninja-build pkgconf protobuf-compiler python3-pip
  libabsl-dev libbenchmark-dev libboost-dev libcli11-dev libeigen3-dev libflatbuffers-dev libfmt-dev
  libglib2.0-dev libgloo-dev libhwy-dev libnuma-dev libprotobuf-dev libre2-dev nlohmann-json3-dev zlib1g-dev
)
# shellcheck disable=SC2034  # Used by the scripts that source this.
test_packages=(
  dpkg-dev file git hyperfine iproute2 jq libbenchmark-tools libgmock-dev libgtest-dev librapidcheck-dev man-db
  openmpi-bin procps zsh
  python3-jsonschema python3-numpy python3-pandas python3-pytest python3-pytest-benchmark python3-pytest-cov
  python3-scipy python3-venv python3-yaml
)

say() { echo "xla-dev: $*" >&2; }

die() {
  say "$@"
  exit 2
}

# timed NAME COMMAND...: runs the command, and says how long it took.
timed() {
  local name=$1 start=$SECONDS
  shift
  "$@"
  say "time of $name: $((SECONDS - start)) s"
}

# Whether apt is there, may be used, and is what supplies the compiler. sudo may ask at a terminal.
can_install() {
  command -v apt-get >/dev/null && [[ ${CXX:-} != *-conda-* ]] || return
  ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 0 && -t 2 ]] && sudo -v 2>/dev/null; }
}

# Installs whichever of the named Debian packages are missing, if it can. Otherwise whatever needs
# one says so.
install_packages() {
  command -v dpkg-query >/dev/null || return 0
  local package installed missing=() sudo=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) && can_install || return 0

  say "installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  local apt=("${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  # One unreachable source fails the update, and the others may still have all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 ||
    die "could not install them. As root, run: apt-get install ${missing[*]}"
}

# install_python FILE [PYTHON]: makes an environment with these requirements, once, and prints its folder.
install_python() {
  local home python=${2:-$(PATH=${CONDA_PREFIX:-/usr}/bin:$PATH command -v python3)}
  home=$cache/python-$(sha256sum <"$1" | cut -c1-12)
  if [[ ! -f $home/ready ]]; then
    install_packages python3-venv
    "$python" -m venv --clear "$home" >&2 &&
      "$home/bin/pip" install --quiet -r "$1" >&2 && touch "$home/ready" || return
  fi
  echo "$home"
}

# Prints a Python that both the oldest and the newest JAX run on. Debian 12's is too old.
python_for_jax() {
  local python
  for python in python3.12 python3.13 "$cache/python3.12/bin/python"; do
    "$python" -c 'import ensurepip' 2>/dev/null && command -v "$python" && return
  done
  micromamba create --yes --quiet --prefix "$cache/python3.12" --channel conda-forge python=3.12 >&2 &&
    echo "$python"
}

# Links build/jax-oldest and build/jax-newest to environments with those releases.
install_jax() {
  local release home python
  python=$(python_for_jax) || return
  for release in oldest newest; do
    home=$(install_python "$root/tests/plugin/jax-$release.txt" "$python") || return
    ln -sfn "$home" "$root/build/jax-$release"
  done
}

# configure PRESET [CMAKE_OPTION...]: prints only what is missing or wrong, and notices.
configure() {
  local preset=$1 absent=
  shift
  command -v cmake >/dev/null || absent+=$'\n  CMake: cmake in Debian and in conda-forge'
  command -v ninja >/dev/null || absent+=$'\n  Ninja: ninja-build in Debian, ninja in conda-forge'
  command -v "${CXX:-c++}" >/dev/null || command -v clang++ >/dev/null ||
    absent+=$'\n  a C++20 compiler: g++ in Debian, gxx_linux-64 in conda-forge'
  if [[ -n $absent ]]; then
    echo "These programs are missing, so the libraries were not looked for:$absent"
    return 1
  fi
  { cmake --preset "$preset" --log-level=NOTICE "$@" </dev/null >/dev/null; } 2>&1
}

# Uses what is there, wherever it came from, and installs only if that is not enough.
configure_or_install() {
  local said
  # Gloo is optional, so configuring succeeds without it.
  if ! said=$(configure "$@") || { [[ $said == *"no Gloo"* ]] && can_install; }; then
    install_packages "${build_packages[@]}"
    if ! said=$(configure "$@"); then
      echo "$said" >&2
      [[ $said != *"are missing"* ]] || die "as root, run: apt-get install ${build_packages[*]}
Without root, conda has them all: conda env create -f environment.yml && conda activate xla-dev"
      return 1
    fi
  fi
  [[ -z $said ]] || echo "$said" >&2
}

# build PRESET TARGET [CMAKE_OPTION...]: brings a target up to date, in silence if it already is.
build() {
  local preset=$1 target=$2 folder=$root/build
  shift 2
  [[ $preset == release ]] || folder+=-$preset
  [[ -z ${XLA_DEV_WERROR:-} ]] || set -- "$@" "-DXLA_DEV_WERROR=$XLA_DEV_WERROR"
  mkdir -p "$folder" || die "cannot create $folder"
  (
    flock 9
    cd "$root" || exit
    if (($#)) || [[ ! -f $folder/build.ninja ]]; then
      configure_or_install "$preset" "$@" || exit
    fi
    [[ $(ninja -C "$folder" -n "$target") == *"no work to do"* ]] && exit
    say "building in $folder"
    ninja -C "$folder" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$target" </dev/null
  ) 9>"$folder/.lock" >&2 || die "the build failed"
}

# build_for_tests TARGET...: as `build release`, for targets that exist only beside the tests.
build_for_tests() {
  local target
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  for target in "$@"; do build release "$target" -DXLA_DEV_TESTS=ON; done
}
