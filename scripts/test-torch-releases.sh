#!/usr/bin/env bash
# test-torch-releases.sh FOLDER "2.8 2.11" [pytest's options]
# Runs the tests of the torch.compile backend on each release of PyTorch, in a venv under FOLDER.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$1 releases=$2
shift 2

export PYTHONPATH=$PWD/build/python OPWELD_CACHE=off OMP_WAIT_POLICY=passive
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1

needed='accelerate|expecttest|hypothesis|ml_dtypes|numpy|pytest|scipy|transformers'
mapfile -t packages < <(grep -hE "^($needed)==" scripts/requirements*.txt)

failed=()
for release in $releases; do
  python=$folder/$release/bin/python
  # The extension in build/ fits only the Python of .venv.
  [[ -x $python ]] || .venv/bin/python -m venv "$folder/$release"
  "$python" -m pip install --quiet --disable-pip-version-check "torch==$release.*" "${packages[@]}"
  echo "PyTorch $release"
  "$python" -m pytest -q -p no:cacheprovider test/python/torch "$@" || failed+=("$release")
done
if ((${#failed[@]} > 0)); then
  echo "The tests failed on PyTorch ${failed[*]}" >&2
  exit 1
fi
