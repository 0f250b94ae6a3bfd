#!/usr/bin/env bash
# Makes a wheel of the libraries and the command in build/. Only the extension is compiled again.
# Usage: scripts/wheel.sh FOLDER [PYTHON]
set -euo pipefail
folder=$(realpath -m "$1")
cd "$(dirname "$0")/.."

python=.venv/bin/python
work=$PWD/build/wheel
if [[ -n ${2:-} ]]; then
  work+=-$("$2" -c 'import sys; print(sys.implementation.cache_tag)')
  python=$work/venv/bin/python
  [[ -x $python ]] || "$2" -m venv "$work/venv"
  "$python" -m pip install --quiet --disable-pip-version-check -c scripts/requirements.txt \
    apache-tvm-ffi nanobind numpy scikit-build-core
fi

cmake --install build --prefix "$work/prefix" --strip >/dev/null
compiler=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' build/CMakeCache.txt)
rm -rf "$work/dist"
CXX=$compiler CMAKE_PREFIX_PATH=$work/prefix "$python" -m pip wheel . --wheel-dir "$work/dist" \
  --quiet --disable-pip-version-check --no-deps --no-build-isolation \
  --config-settings cmake.source-dir=python --config-settings build-dir="$work/build"
# Gives it the oldest manylinux tag that its symbols allow. Without a patcher, a wheel that needs a
# library outside that policy is an error, and never gets a copy whose licence notice it would lack.
.venv/bin/auditwheel repair --patcher none --wheel-dir "$folder" "$work"/dist/*.whl
