#!/usr/bin/env bash
# Installs what is missing: Debian's packages, and the Python tools in .venv.
# With --frameworks, also PyTorch, JAX and ONNX for the tests, which take several gigabytes.
# With --peers, those and the other compilers that the benchmarks time.
# With --sanitizers, also clang's runtimes for the sanitizers and the fuzzers.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  cmake ninja-build git clang-22 lld-22 llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools
  clang-format-22 clang-tidy-22 zlib1g-dev libzstd-dev nlohmann-json3-dev libfmt-dev catch2
  python3-dev python3-venv pkgconf qemu-user graphviz
)
if [[ $(uname -m) == x86_64 ]]; then
  packages+=(libstdc++-12-dev-arm64-cross)
fi
if [[ ${1:-} == --sanitizers ]]; then
  packages+=(libclang-rt-22-dev)
fi

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so the build relies on your own copies of: ${packages[*]}" >&2
    return
  fi
  local package missing=()
  for package in "${packages[@]}"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, although the others may have all that is needed.
  as_root apt-get update || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Keeps a copy of the list in .venv, to know next time that there is nothing to do.
install_requirements() {
  [[ -x .venv/bin/python ]] || python3 -m venv --clear .venv
  cmp -s "scripts/$1" ".venv/$1" && return
  echo "Installing scripts/$1"
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r "scripts/$1"
  cp "scripts/$1" ".venv/$1"
}

# The tests take cuda.h and ptxas from the CUDA Toolkit, or else from NVIDIA's wheels.
install_cuda_tools() {
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  if [[ ! -f $toolkit/include/cuda.h || ! -x $toolkit/bin/ptxas ]]; then
    toolkit=$PWD/$(echo .venv/lib/*/site-packages)/nvidia/cu13
    [[ -f $toolkit/include/cuda.h && -x $toolkit/bin/ptxas ]] ||
      .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps \
        nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvcc==13.0.88
  fi
  ln -sf "$toolkit/bin/ptxas" .venv/bin/ptxas
}

install_packages
install_requirements requirements.txt
install_cuda_tools
if [[ ${1:-} == --frameworks || ${1:-} == --peers ]]; then
  install_requirements requirements-frameworks.txt
fi
if [[ ${1:-} == --peers ]]; then
  install_requirements requirements-peers.txt
fi
