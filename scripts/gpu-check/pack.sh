#!/usr/bin/env bash
# Packs out/gpu-check, which tests and times opweld on a machine with a GPU but no LLVM. The
# conformance suite and the workloads go in if they are in $SHARED or else in ../shared.
set -euo pipefail
cd "$(dirname "$0")/../.."

shared=${SHARED:-../shared}
limit_bytes=55000000
mkdir -p out
folder=$(mktemp -d out/gpu-check.XXXXXX)
trap 'rm -rf "$folder"' EXIT
chmod 755 "$folder"

# The binary cannot be wholly static, as it opens the driver. All but the C library come along.
mkdir -p "$folder/program/lib"
strip -o "$folder/program/opweld" build/bin/opweld
ldd build/bin/opweld | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
  xargs -r cp -L -t "$folder/program/lib"
tar -C "$folder/program" -czf "$folder/opweld.tar.gz" .
rm -r "$folder/program"

cp scripts/gpu-check/run.py "$folder"
tar -c --exclude=__pycache__ test/end_to_end examples | tar -C "$folder" -x
for part in conformance cases/traps cases/ops corpus/akg.tar.xz bench/workloads; do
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
