#!/usr/bin/env bash
# Packs out/gpu-check, which tests and times opweld on a machine with a GPU but no LLVM. The
# conformance suite's cases go in if it is in $SHARED or else in ../shared.
# Usage: scripts/gpu-check/pack.sh WHEEL
set -euo pipefail
wheel=$(realpath "$1")
cd "$(dirname "$0")/../.."

shared=${SHARED:-../shared}
limit_bytes=55000000
mkdir -p out
folder=$(mktemp -d out/gpu-check.XXXXXX)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder"

cp scripts/gpu-check/run.py "$wheel" build/lib/libshuffled-tasks.so "$folder"
tar -c --exclude=__pycache__ test/end_to_end test/python/{graphs.py,test_gpu.py,torch} examples \
  test/compiler/import/Inputs benchmarks | tar -C "$folder" -x
PYTHONPATH=build/python .venv/bin/python -m benchmarks.kernels.graphs "$folder/workloads"
# With these, the machine compiles the extension again if its Python is not the wheel's.
nanobind=$(dirname "$(.venv/bin/python -m nanobind --include_dir)")
tar -czf "$folder/extension.tar.gz" include python/native -C "$nanobind" include src ext \
  -C "$nanobind/../tvm_ffi" include/dlpack
for part in cases/traps cases/ops corpus/akg.tar.xz; do
  if [[ -e $shared/$part ]]; then
    mkdir -p "$folder/shared"
    tar -C "$shared" -c --exclude=__pycache__ $part | tar -C "$folder/shared" -x
  else
    echo "$shared/$part is missing, and is left out" >&2
  fi
done

bytes=$(du -sb "$folder" | cut -f1)
if ((bytes >= limit_bytes)); then
  echo "The folder would take $bytes bytes, but has to stay under $limit_bytes" >&2
  exit 1
fi
rm -rf out/gpu-check
mv "$folder" out/gpu-check
echo "out/gpu-check takes $((bytes / 1000000)) MB. On the GPU's machine: python3 out/gpu-check/run.py"
