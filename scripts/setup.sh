#!/usr/bin/env bash
# Installs what is missing: Debian's packages, and the Python tools in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  cmake ninja-build git clang-22 lld-22 llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools
  clang-format-22 clang-tidy-22 zlib1g-dev libzstd-dev nlohmann-json3-dev libfmt-dev catch2
  python3-venv
)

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

install_python_tools() {
  local installed=.venv/requirements.txt
  if [[ -x .venv/bin/python ]] && cmp -s scripts/requirements.txt $installed; then
    return
  fi
  rm -rf .venv
  hash -r
  python3 -m venv .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r scripts/requirements.txt
  cp scripts/requirements.txt $installed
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
install_python_tools
install_cuda_tools
